/* For each callback's name on standard input, prints whether the collector has a class for it, and where it
 * looks for each handle and pointer among its arguments. */
#include "base/api.h"
#include "collect/guest/signatures.h"

#include <stdio.h>

static const char *const ROLES[ROLE_COUNT] = {
    [ROLE_STREAM] = "stream",       [ROLE_EVENT] = "event",          [ROLE_NEW_STREAM] = "new_stream",
    [ROLE_NEW_EVENT] = "new_event", [ROLE_NODE_PARAMETERS] = "node", [ROLE_BATCH_SIZES] = "sizes",
    [ROLE_COPY_OPERATION] = "copy"};

int main(void)
{
    for (char name[128]; scanf("%127s", name) == 1;) {
        enum api_class class = api_classify(name);
        const struct signature *signature = signatures_find(name);
        printf("%s %s", name,
               class == API_OTHER         ? "other"
               : class == API_BOOKKEEPING ? "bookkeeping"
                                          : "classified");
        for (const struct argument *argument = signature ? signature->arguments : NULL;
             argument && argument->role; argument++)
            if (ROLES[argument->role])
                printf(" %s=%d", ROLES[argument->role], argument->offset);
        putchar('\n');
    }
    return 0;
}
