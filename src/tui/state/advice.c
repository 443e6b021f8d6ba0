#include "tui/state/advice.h"

#include "base/text.h"
#include "tui/state/viewer.h"

bool advice_find(struct viewer *viewer, const struct progress *progress)
{
    struct advice *advice = &viewer->advice;
    if (!advice->is_known)
        advice->is_known = findings_of(viewer->explainer, progress, &advice->findings);
    return advice->is_known;
}

const struct finding *advice_in_hand(const struct viewer *viewer)
{
    const struct advice *advice = &viewer->advice;
    return (size_t)advice->index < advice->findings.list.count ? &advice->findings.list.items[advice->index]
                                                               : NULL;
}

struct quantity advice_saving(const struct finding *finding)
{
    if (finding->saved_ns == UNKNOWN)
        return (struct quantity){""};
    if (finding->mean_saved_ns != UNKNOWN)
        return units_format("%s (%.0f%%)", units_duration(finding->mean_saved_ns).text,
                            100 * finding->mean_saved_share);
    return units_format("%s (%.0f%%)", units_duration(finding->saved_ns).text, 100 * finding->saved_share);
}

void advice_describe(const struct viewer *viewer, const struct finding *finding, bool complete,
                     struct document *document)
{
    struct paragraph *title = document_add(document, NULL, "%s%s", finding->title,
                                           finding->inferred && !complete ? " (likely)" : "");
    title->style = finding->error ? BOLD_INK(COLOUR_ERROR) : BOLD;
    if (finding->saved_ns != UNKNOWN) {
        title->aside = xasprintf("predicted saving: %s%s", advice_saving(finding).text,
                                 finding->mean_saved_ns != UNKNOWN ? " of the mean step"
                                 : viewer->advice.findings.saves_per_step && !finding->start_up ? " a step"
                                                                                                : "");
        title->aside_style = BOLD_INK(COLOUR_SEEN);
    }
    if (complete)
        document_add(document, finding->inferred ? "likely" : "seen", "%s", finding->text)->label_style =
            INK(finding->inferred ? COLOUR_LIKELY : COLOUR_SEEN);
    if (finding->range && complete)
        document_add(document, "in range", "%s", finding->range);
    if (finding->site || finding->next_site)
        document_add(document, "where", "%s%s%s", finding->site ? "" : NEXT_SITE_WORDS,
                     finding->site ? finding->site : finding->next_site,
                     finding->site_inferred ? " (likely)" : "");
    if (finding->source)
        document_add(document, "", "%s", finding->source)->style = INK(COLOUR_LINK);
    if (finding->remedy)
        document_add(document, "remedy", "%s", finding->remedy)->label_style = INK(COLOUR_CUDA_SAYS);
    if (!finding->whatif.count || !complete)
        return;
    struct buffer command = {0};
    buffer_printf(&command, "cutline whatif%s", viewer->files);
    vec_each (word, &finding->whatif)
        text_shell_word(&command, *word);
    document_add(document, "try", "%s", command.data);
    buffer_free(&command);
}
