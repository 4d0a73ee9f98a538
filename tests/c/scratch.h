/* A working directory for tests whose calls write files. */
#ifndef SOFTACL_TESTS_SCRATCH_H
#define SOFTACL_TESTS_SCRATCH_H

#include "check.h"

#include <ftw.h>
#include <glob.h>

static char scratch_folder[] = "scratch-XXXXXX";

static inline void enter_scratch_folder(void) {
    CHECK(mkdtemp(scratch_folder) != NULL);
    OK(chdir(scratch_folder));
}

static inline int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static inline void remove_scratch_folder(void) {
    OK(chdir(".."));
    OK(nftw(scratch_folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS));
}

/* Writes the text to a file, and returns that file's name. */
static inline const char *config(const char *text) {
    FILE *file = fopen("config.json", "w");
    CHECK(file != NULL && fputs(text, file) >= 0 && fclose(file) == 0);
    return "config.json";
}

/* How many match the pattern. */
static inline size_t files(const char *pattern) {
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

#endif
