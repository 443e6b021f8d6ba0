/* Where the program's own files are: those installed with it, and scratch files. The caller frees a char *.
 */
#pragma once

/* The full path of a file or folder, given by its places relative to the program's folder in a build tree and
 * once installed. NULL if it is in neither. */
char *find_bundled(const char *built, const char *installed);

const char *temporary_folder(void);
/* Makes the private folder PREFIX.XXXXXX and returns its path; NULL with errno set on failure. */
char *scratch_create(const char *prefix);
/* Removes the folder and the files in it. It follows no link. */
void scratch_remove(const char *folder);
