#include "learn/catalogue.h"

#include "base/files.h"
#include "base/units.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

char *catalogue_bundled_folder(void)
{
    return find_bundled("lessons/.", "../share/cutline/lessons/.");
}

static struct lesson *find_name(const lesson_list *lessons, const char *name)
{
    vec_each (lesson, lessons)
        if (strcmp(lesson->name, name) == 0)
            return lesson;
    return NULL;
}

static void add_lessons_in(lesson_list *lessons, const char *path, void (*warn)(const char *format, ...))
{
    DIR *listing = opendir(path);
    if (!listing) {
        warn("cannot look for lessons in %s: %s; check the path", path, strerror(errno));
        return;
    }
    for (const struct dirent *entry; (entry = readdir(listing));) {
        char *folder = xasprintf("%s/%s", path, entry->d_name);
        struct lesson lesson = {0};
        struct error error;
        bool is_lesson = strcmp(entry->d_name, "..") != 0 && lesson_is_in(folder),
             is_read = is_lesson && lesson_read(folder, &lesson, &error);
        if (is_lesson && !is_read)
            warn("leaving a lesson out: %s", error.message);
        if (is_read && !find_name(lessons, lesson.name))
            vec_push(lessons, lesson);
        else
            lesson_free(&lesson);
        free(folder);
    }
    closedir(listing);
}

static int compare_lessons(const void *left, const void *right)
{
    const struct lesson *a = left, *b = right;
    return a->order != b->order ? COMPARE(a->order, b->order) : strcmp(a->name, b->name);
}

void catalogue_read(lesson_list *out, void (*warn)(const char *format, ...))
{
    string_list folders = {0};
    char *bundled = catalogue_bundled_folder();
    strings_split(&folders, getenv("CUTLINE_LESSONS"), ":");
    if (bundled)
        vec_push(&folders, bundled);
    vec_each (folder, &folders)
        add_lessons_in(out, *folder, warn);
    strings_free(&folders);
    vec_sort(out, compare_lessons);
}

void catalogue_free(lesson_list *lessons)
{
    vec_each (lesson, lessons)
        lesson_free(lesson);
    vec_free(lessons);
}

const struct lesson *catalogue_find(const lesson_list *lessons, const char *name)
{
    const struct lesson *named = find_name(lessons, name);
    int64_t number;
    if (named || !units_parse_integer(name, &number))
        return named;
    return number >= 1 && number <= (int64_t)lessons->count ? &lessons->items[number - 1] : NULL;
}
