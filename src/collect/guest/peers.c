#include "collect/guest/peers.h"

#include <dirent.h>
#include <fnmatch.h>
#include <string.h>

bool peers_may_exist(const char *devices)
{
    DIR *folder = opendir(devices);
    if (!folder)
        return true;
    int gpus = 0;
    bool has_fabric = false; /* which reaches the GPUs of other machines */
    for (const struct dirent *entry; (entry = readdir(folder));) {
        gpus += fnmatch("nvidia[0-9]*", entry->d_name, 0) == 0;
        has_fabric |= strcmp(entry->d_name, "nvidia-caps-imex-channels") == 0;
    }
    closedir(folder);
    return gpus != 1 || has_fabric;
}
