#include "collect/record/output.h"

#include "base/alloc.h"
#include "base/files.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define STAND_IN_NAME "/cutline-live.db"

void output_remove(const char *path)
{
    unlink(path);
    remove_sqlite_logs(path);
}

void output_remove_stand_in(const char *path)
{
    char *folder = xstrdup(path);
    if (text_ends_with(path, STAND_IN_NAME))
        scratch_remove(dirname(folder));
    free(folder);
}

bool output_replace(const char *draft, const char *path)
{
    struct stat earlier;
    if (stat(path, &earlier) == 0) {
        bool has_group = chown(draft, (uid_t)-1, earlier.st_gid) == 0;
        chmod(draft, earlier.st_mode & (has_group ? 0777 : 0707));
    }
    remove_sqlite_logs(path);
    return rename(draft, path) == 0;
}

bool output_is_claimed(const char *path)
{
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return false;
    bool claimed = flock(file, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    close(file);
    return claimed;
}

static bool is_on_network(const char *path)
{
    static const uint32_t TYPES[] = {
        0x6969,     /* NFS */
        0x517b,     /* SMB */
        0xff534d42, /* CIFS */
        0xfe534d42, /* SMB2 */
        0x0bd00bd0, /* Lustre */
        0x47504653, /* GPFS */
        0x19830326, /* BeeGFS */
        0x00c36400, /* Ceph */
        0xaad7aaea, /* PanFS */
        0x18031977, /* Weka */
        0x5346414f, /* AFS */
        0x65735546, /* FUSE, which usually fronts a remote store */
    };
    struct statfs disk;
    for (size_t i = 0; i < COUNT_OF(TYPES) && statfs(path, &disk) == 0; i++)
        if ((uint32_t)disk.f_type == TYPES[i])
            return true;
    return false;
}

static char *make_stand_in(void)
{
    char *parent = realpath(is_on_network(temporary_folder()) ? "/tmp" : temporary_folder(), NULL);
    char *folder = xasprintf("%s/cutline-live-XXXXXX", parent ? parent : "/tmp");
    char *stand_in = mkdtemp(folder) ? xasprintf("%s" STAND_IN_NAME, folder) : NULL;
    free(parent);
    free(folder);
    return stand_in;
}

static bool cannot_write(const char *path, const char *cause, struct error *error)
{
    return error_set(error, "cannot write %s: %s; choose another path with -o", path, cause);
}

bool output_claim(struct output *output, const char *path, bool force, struct error *error)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;
    *output = (struct output){.path = path, .lock = -1, .has_earlier_file = exists};
    if (exists && !S_ISREG(status.st_mode))
        return cannot_write(path, "it is not an ordinary file", error);
    if (force && !exists)
        unlink(path); /* a link that leads nowhere */
    /* NFS locks a file only if it is open for writing. */
    int flags = !force || !exists ? O_RDWR | O_CREAT | O_EXCL : access(path, W_OK) == 0 ? O_RDWR : O_RDONLY;
    output->lock = open(path, flags | O_CLOEXEC, 0666);
    if (output->lock < 0 && errno == EEXIST && !force)
        return error_set(error, "%s already exists; replace it with --force, or choose another path with -o",
                         path);
    if (output->lock < 0 || fstat(output->lock, &status) != 0)
        return cannot_write(path, strerror(errno), error);
    if (flock(output->lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return cannot_write(path, "it is still being recorded", error);
    output->mode = status.st_mode & 0777;
    output->stand_in = is_on_network(path) ? make_stand_in() : NULL;
    output->live_path = output->stand_in ? output->stand_in : path;
    return true;
}

bool output_place(struct output *output, const char *draft, struct error *error)
{
    if (output->stand_in)
        return output_replace(draft, output->stand_in) ||
               cannot_write(output->stand_in, strerror(errno), error);
    int earlier = output->lock;
    struct stat status;
    output->lock = open(draft, O_RDWR | O_CLOEXEC);
    flock(output->lock, LOCK_EX);
    bool placed = (output_replace(draft, output->path) && fstat(output->lock, &status) == 0) ||
                  cannot_write(output->path, strerror(errno), error);
    close(earlier);
    if (placed) {
        output->has_earlier_file = false;
        output->mode = status.st_mode & 0777;
        fchmod(output->lock, output->mode | S_IWUSR); /* until output_close */
    }
    return placed;
}

static bool is_in_place(const struct output *output)
{
    struct stat ours, there;
    return fstat(output->lock, &ours) == 0 && stat(output->path, &there) == 0 &&
           ours.st_dev == there.st_dev && ours.st_ino == there.st_ino;
}

char *output_rescue_path(const struct output *output)
{
    if (is_in_place(output))
        return NULL;
    char *choices[] = {xstrdup(output->path), xasprintf("%s.%d.db", output->path, (int)getpid()),
                       xasprintf("%s/cutline.%d.db", temporary_folder(), (int)getpid())};
    char *chosen = NULL;
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        if (!chosen && mknod(choices[i], S_IFREG | output->mode | S_IWUSR, 0) == 0) {
            remove_sqlite_logs(choices[i]);
            chosen = realpath(choices[i], NULL);
        }
        free(choices[i]);
    }
    return chosen;
}

void output_discard(struct output *output)
{
    if (output->stand_in)
        output_remove_stand_in(output->stand_in);
    if (!output->has_earlier_file && is_in_place(output))
        output_remove(output->path);
}

void output_close(struct output *output)
{
    if (output->live_path && !output->has_earlier_file)
        fchmod(output->lock, output->mode);
    if (output->lock >= 0)
        close(output->lock);
    free(output->stand_in);
}

static bool copy_bytes(int from, int to)
{
    ssize_t sent = 1;
    while (sent > 0)
        sent = sendfile(to, from, NULL, INT32_MAX);
    return sent == 0 && fsync(to) == 0;
}

bool output_move(const char *stand_in, const char *path, struct error *error)
{
    char *draft = xasprintf("%s.%d.part", path, (int)getpid());
    int from = open(stand_in, O_RDONLY | O_CLOEXEC);
    int to = from < 0 ? -1 : open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    bool moved = to >= 0 && copy_bytes(from, to) && output_replace(draft, path);
    if (moved)
        output_remove_stand_in(stand_in);
    else
        error_format(error, "cannot write %s: %s; the trace is whole at %s, so copy it from there", path,
                     strerror(errno), stand_in);
    if (to >= 0) {
        close(to);
        unlink(draft);
    }
    if (from >= 0)
        close(from);
    free(draft);
    return moved;
}
