"""A program that does to its loader what its arguments say."""

from symsim._evidence.run.rtld_audit import home_folder

SCRIPTED = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
int main(int count, char **words) {
    void *last = 0;
    for (int n = 1; n < count; n++) {
        char *verb = words[n], *what = strchr(verb, '=');
        if (what) what++;
        #define IS(text) !strncmp(verb, text, strlen(text))
        if (IS("try=")) last = dlopen(what, RTLD_NOW);
        if (IS("need=") && !(last = dlopen(what, RTLD_NOW))) return 1;
        if (IS("global=") && !(last = dlopen(what, RTLD_NOW | RTLD_GLOBAL))) return 1;
        if (IS("lazy=") && !(last = dlopen(what, RTLD_LAZY))) return 1;
        if (IS("deep=") && !(last = dlopen(what, RTLD_NOW | RTLD_DEEPBIND))) return 1;
        if (IS("peek=")) dlopen(what, RTLD_NOW | RTLD_NOLOAD);
        if (IS("call=")) ((void (*)(void))dlsym(last, what))();
        if (IS("close")) dlclose(last);
        if (IS("cd=")) chdir(what);
        if (IS("remove=")) unlink(what);
        if (IS("copy=")) system(what);
        if (IS("exit=")) return atoi(what);
        if (IS("abort")) abort();
        if (IS("fork") && fork()) return wait(&n), WEXITSTATUS(n);
        if (IS("wait")) puts("ready"), fflush(stdout), getchar();
        if (IS("echo")) for (int c; (c = getchar()) != EOF;) putchar(c), fputc(c, stderr);
        if (IS("maps=")) {
            FILE *in = fopen("/proc/self/maps", "r"), *out = fopen(what, "w");
            for (int c; (c = fgetc(in)) != EOF;) fputc(c, out);
            fclose(out);
        }
    }
}
"""


def uses(*names):
    return "".join(f"extern int {name}; int *to_{name} = &{name};" for name in names)


def mapped_code(maps):
    """Return the files that have executable pages in the text of /proc/PID/maps."""
    rows = (line.split(maxsplit=5) for line in maps.splitlines())
    code = {row[5] for row in rows if "x" in row[1] and row[5:] and row[5].startswith("/")}
    return {path for path in code if not path.startswith(str(home_folder()))}  # our audit module


def loaded_files(process):
    return {module.real_path for module in process.modules if module.loaded}
