#include "collect/record/output.h"

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/files.h"
#include "base/text.h"
#include "collect/common/rank.h"
#include "collect/record/spool_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define STAND_IN_FOLDER "/cutline-live-"

/* Returns what follows the field, or NULL if it is none. */
static const char *expand_field(struct buffer *path, const char *field, struct error *error)
{
    char host[HOST_NAME_MAX + 1] = "";
    const char *close = strchr(field, '}');
    if (*field == 'q' && field[1] == '{' && close) {
        char *variable = xstrndup(field + 2, (size_t)(close - field - 2));
        const char *value = getenv(variable);
        if (value)
            buffer_puts(path, value);
        else
            error_format(error, "-o names the variable %s, which is not set", variable);
        free(variable);
        return value ? close + 1 : NULL;
    }
    if (*field == 'h' && gethostname(host, sizeof host - 1) == 0)
        buffer_puts(path, host);
    else if (*field == 'p')
        buffer_printf(path, "%d", (int)getpid());
    else if (*field == 'r')
        buffer_puts(path, rank_from_environment() ? rank_from_environment() : "0");
    else if (*field == '%')
        buffer_puts(path, "%");
    else
        return error_format(error,
                            "-o takes only %%h, %%p, %%r, %%q{VARIABLE} and %%%% after a percent sign"),
               NULL;
    return field + 1;
}

char *output_expand(const char *pattern, struct error *error)
{
    struct buffer path = {0};
    bool tells_ranks_apart = false, has_host = false, has_pid = false;
    while (pattern && *pattern) {
        if (*pattern != '%') {
            buffer_append(&path, pattern++, 1);
            continue;
        }
        tells_ranks_apart |= pattern[1] == 'r' || pattern[1] == 'q';
        has_host |= pattern[1] == 'h';
        has_pid |= pattern[1] == 'p';
        pattern = expand_field(&path, pattern + 1, error);
    }
    if (pattern && !path.size)
        error_format(error, "-o needs the name of a file");
    if (!pattern || !path.size) {
        buffer_free(&path);
        return NULL;
    }
    if (!rank_has_peers() || tells_ranks_apart || (has_host && has_pid))
        return buffer_take(&path);
    const char *dot = strrchr(path.data, '.');
    size_t stem =
        dot && dot > path.data && dot[-1] != '/' && !strchr(dot, '/') ? (size_t)(dot - path.data) : path.size;
    char *ranked = xasprintf("%.*s.%s%s", (int)stem, path.data, rank_from_environment(), path.data + stem);
    buffer_free(&path);
    return ranked;
}

static void remove_log(const char *path)
{
    static const char *const SUFFIXES[] = {"-wal", "-shm"};
    for (size_t i = 0; i < COUNT_OF(SUFFIXES); i++) {
        char *beside = xasprintf("%s%s", path, SUFFIXES[i]);
        unlink(beside);
        free(beside);
    }
}

void output_remove(const char *path)
{
    unlink(path);
    remove_log(path);
    const char *name = strrchr(path, '/');
    char *folder = xstrndup(path, name ? (size_t)(name - path) : 0);
    if (strrchr(folder, '/') && text_starts_with(strrchr(folder, '/'), STAND_IN_FOLDER))
        rmdir(folder);
    free(folder);
}

/* The spool of an earlier recording to this path is no use without that trace. */
static bool discard_spool(const char *path, struct error *error)
{
    struct spool_folder folder;
    enum spool_claim claim = spool_folder_claim(&folder, path);
    if (claim == SPOOL_IN_USE) {
        spool_folder_close(&folder);
        return error_set(error, "cannot write %s: it is still being recorded; choose another path with -o",
                         path);
    }
    if (claim == SPOOL_ORPHANED) {
        if (*folder.settings->live_path)
            output_remove(folder.settings->live_path);
        spool_folder_remove(&folder);
    }
    return true;
}

static char *aside_path(const char *path)
{
    return xasprintf("%s.%d.replaced", path, (int)getpid());
}

/* A trace that still has its log is not whole without that and its spool, so it is not worth keeping. */
static void set_aside(const char *path)
{
    char *aside = aside_path(path), *log = xasprintf("%s-wal", path);
    if (access(log, F_OK) == 0 || rename(path, aside) != 0)
        unlink(path);
    free(aside);
    free(log);
}

void output_settle(const char *path, bool started)
{
    char *aside = aside_path(path);
    if (started)
        unlink(aside);
    else
        rename(aside, path);
    free(aside);
}

bool output_claim(const char *path, bool force, struct error *error)
{
    struct stat status;
    bool exists = lstat(path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode))
        return error_set(error, "cannot write %s: it is not an ordinary file; choose another path with -o",
                         path);
    if ((force || !exists) && !discard_spool(path, error))
        return false;
    if (force)
        set_aside(path);
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0 && errno == EEXIST && !force)
        return error_set(error, "%s already exists; replace it with --force, or choose another path with -o",
                         path);
    if (file < 0) {
        error_format(error, "cannot write %s: %s; choose another path with -o", path, strerror(errno));
        output_settle(path, false);
        return false;
    }
    close(file);
    remove_log(path); /* an old one would be applied to the new file */
    return true;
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

char *output_local_stand_in(const char *path)
{
    if (!is_on_network(path))
        return NULL;
    char *parent = realpath(is_on_network(temporary_folder()) ? "/tmp" : temporary_folder(), NULL);
    char *folder = xasprintf("%s" STAND_IN_FOLDER "XXXXXX", parent ? parent : "/tmp");
    char *stand_in = mkdtemp(folder) ? xasprintf("%s/trace.db", folder) : NULL;
    free(parent);
    free(folder);
    return stand_in;
}

static bool copy_bytes(int from, int to)
{
    static char block[1 << 20];
    for (ssize_t got; (got = read(from, block, sizeof block)) != 0;) {
        ssize_t put = 0;
        for (ssize_t done = 0; got > 0 && put >= 0 && done < got; done += put)
            put = write(to, block + done, (size_t)(got - done));
        if (got < 0 || put < 0)
            return false;
    }
    return fsync(to) == 0;
}

bool output_move(const char *stand_in, const char *path, struct error *error)
{
    char *draft = xasprintf("%s.%d.part", path, (int)getpid());
    int from = open(stand_in, O_RDONLY | O_CLOEXEC);
    int to = from < 0 ? -1 : open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    bool moved = to >= 0 && copy_bytes(from, to) && rename(draft, path) == 0;
    if (moved)
        output_remove(stand_in);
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
