#include "collect/record/spool_folder.h"

#include "base/alloc.h"
#include "base/files.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define FOLDER_PREFIX "cutline-spool-"
#define PLENTY_BYTES (INT64_C(2) << 30) /* containers often allow just 64 MiB of shared memory */

int64_t free_disk_bytes(const char *path)
{
    struct statvfs disk;
    if (statvfs(path, &disk) != 0 || !disk.f_blocks ||
        disk.f_bavail > (uint64_t)INT64_MAX / MAX(disk.f_frsize, 1))
        return INT64_MAX;
    return (int64_t)(disk.f_bavail * disk.f_frsize);
}

/* On a disk, writing pages back makes the program's next store to them fault again. */
const char *spool_default_parent(void)
{
    bool in_memory = access("/dev/shm", W_OK | X_OK) == 0 && free_disk_bytes("/dev/shm") >= PLENTY_BYTES;
    return in_memory ? "/dev/shm" : temporary_folder();
}

static bool open_settings(struct spool_folder *folder, int flags)
{
    char *path = xasprintf("%s/" SPOOL_SETTINGS_FILE, folder->path);
    folder->lock = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | flags, 0600);
    free(path);
    struct stat status;
    if (folder->lock < 0 ||
        ((flags & O_CREAT) && (errno = posix_fallocate(folder->lock, 0, sizeof *folder->settings))) ||
        fstat(folder->lock, &status) != 0 || status.st_size != sizeof *folder->settings)
        return false;
    void *settings =
        mmap(NULL, sizeof *folder->settings, PROT_READ | PROT_WRITE, MAP_SHARED, folder->lock, 0);
    folder->settings = settings == MAP_FAILED ? NULL : settings;
    return folder->settings != NULL;
}

static bool make_folder(struct spool_folder *folder, const char *parent)
{
    char *absolute = realpath(parent, NULL); /* the program may change its directory */
    if (!absolute)
        return false;
    char *path = xasprintf("%s/" FOLDER_PREFIX "XXXXXX", absolute);
    free(absolute);
    if (!(folder->path = mkdtemp(path)))
        free(path);
    return folder->path && open_settings(folder, O_CREAT | O_EXCL) && flock(folder->lock, LOCK_EX) == 0;
}

bool spool_folder_create(struct spool_folder *folder, const char *parent, const char *trace_path,
                         const struct spool_settings *settings, struct error *error)
{
    parent = parent ? parent : spool_default_parent();
    *folder = (struct spool_folder){.lock = -1};
    if (!make_folder(folder, parent)) {
        error_format(error, "cannot make a spool in %s: %s; choose another folder with --spool-dir", parent,
                     strerror(errno));
        spool_folder_remove(folder);
        return false;
    }
    memcpy(folder->settings, settings, sizeof *settings);
    folder->settings->magic = SPOOL_MAGIC;
    char *link = xasprintf("%s" SPOOL_SUFFIX, trace_path), target[PATH_MAX] = "";
    if (readlink(link, target, sizeof target - 1) > 0 && strstr(target, "/" FOLDER_PREFIX))
        unlink(link);
    /* Without the link, as on a filesystem that has none, only recovery is lost. */
    if (symlink(folder->path, link) == 0)
        folder->link = link;
    else
        free(link);
    return true;
}

/* Anyone who can write beside the trace can plant a link, and what it leads to will be removed. */
static bool is_own_spool(const char *path)
{
    struct stat status;
    const char *name = strrchr(path, '/');
    return name && text_starts_with(name + 1, FOLDER_PREFIX) && lstat(path, &status) == 0 &&
           S_ISDIR(status.st_mode) && status.st_uid == geteuid() && !(status.st_mode & 077);
}

enum spool_claim spool_folder_claim(struct spool_folder *folder, const char *trace_path)
{
    char target[PATH_MAX] = "";
    *folder = (struct spool_folder){.link = xasprintf("%s" SPOOL_SUFFIX, trace_path), .lock = -1};
    if (readlink(folder->link, target, sizeof target - 1) > 0 && is_own_spool(target))
        folder->path = xstrdup(target);
    if (!folder->path || !open_settings(folder, 0) || folder->settings->magic != SPOOL_MAGIC ||
        !memchr(folder->settings->live_path, 0, sizeof folder->settings->live_path)) {
        spool_folder_close(folder);
        return SPOOL_ABSENT;
    }
    return flock(folder->lock, LOCK_EX | LOCK_NB) == 0 ? SPOOL_ORPHANED : SPOOL_IN_USE;
}

int spool_count_orphans(const char *parent)
{
    int count = 0;
    DIR *listing = opendir(parent);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        struct spool_folder folder = {.path = xasprintf("%s/%s", parent, entry->d_name), .lock = -1};
        count += is_own_spool(folder.path) && open_settings(&folder, 0) &&
                 flock(folder.lock, LOCK_EX | LOCK_NB) == 0;
        spool_folder_close(&folder);
    }
    if (listing)
        closedir(listing);
    return count;
}

void spool_folder_close(struct spool_folder *folder)
{
    if (folder->settings)
        munmap(folder->settings, sizeof *folder->settings);
    if (folder->lock >= 0)
        close(folder->lock);
    free(folder->path);
    free(folder->link);
    *folder = (struct spool_folder){.lock = -1};
}

void spool_folder_remove(struct spool_folder *folder)
{
    if (folder->settings)
        folder->settings->stop = true;
    if (folder->link)
        unlink(folder->link);
    if (folder->path)
        scratch_remove(folder->path);
    spool_folder_close(folder);
}
