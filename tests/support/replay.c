/* Takes over a program before its main, makes the calls of a recipe, and prints how each went.
 *
 * On Linux it is preloaded, and SYMSIM_STEPS has a line for each dlopen: its flags, its caller and
 * its name, with tabs between. Flags of -1 ask for a symbol in the caller's scope. On Windows it is a program, and each argument is a call: a letter,
 * its flags, a colon and a path.
 */
#define _GNU_SOURCE
#include <stdlib.h>
#include <string.h>

#ifdef _WIN32
#include <windows.h>

int main(int argc, char **argv) {
    SetErrorMode(SEM_FAILCRITICALERRORS);
    for (int i = 1; i < argc; i++) {
        char *path;
        WCHAR wide[1024];
        DWORD flags = strtoul(argv[i] + 1, &path, 10);
        MultiByteToWideChar(CP_ACP, 0, ++path, -1, wide, 1024);
        char call = argv[i][0];
        int ok = call == 'L'   ? !!LoadLibraryExW(wide, 0, flags)
                 : call == 'A' ? !!AddDllDirectory(wide)
                 : call == 'S' ? SetDllDirectoryW(flags ? 0 : wide)
                               : SetDefaultDllDirectories(flags);
        printf("step\t%s\n", ok ? "" : "failed");
    }
    return 0;
}

#else
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <unistd.h>

#ifdef __x86_64__
/* The loader takes the caller from the return address, so we return through one of its `ret`s. */
void *call_from(const void *first, long second, void *ret, void *function);
__asm__(".text\n.hidden call_from\ncall_from: lea 1f(%rip), %rax; push %rax; push %rdx; jmp *%rcx\n"
        "1: ret");
#else
#define call_from(first, second, ret, function) \
    ((void *(*)(const void *, long))function)(first, second)
#endif

static void *found;

static int find_ret(struct dl_phdr_info *module, size_t size, void *caller) {
    char path[4096];
    if (*(char *)caller && !(realpath(module->dlpi_name, path) && !strcmp(path, caller))) return 0;
    for (int i = 0; i < module->dlpi_phnum && !found; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
            found = memchr((char *)module->dlpi_addr + segment->p_vaddr, 0xc3, segment->p_filesz);
    }
    return 1;
}

int __libc_start_main(void) {
    char *rest = strdup(getenv("SYMSIM_STEPS"));
    for (char *line; (line = strsep(&rest, "\n")) && *line;) {
        int flags = atoi(strsep(&line, "\t"));
        found = 0;
        dl_iterate_phdr(find_ret, strsep(&line, "\t"));
        void *handle = flags < 0 ? call_from(RTLD_DEFAULT, (long)line, found, dlsym)
                       : found   ? call_from(line, flags, found, dlopen)
                                 : dlopen(line, flags);
        const char *error = handle ? "" : dlerror();
        dprintf(1, "step\t%s\n", error ? error : "");
    }
    dprintf(1, "end\n");
    _exit(0);
}
#endif
