/* An audit module for glibc's loader (see rtld-audit(7)), which tells symsim of each load.
 *
 * It runs inside the user's processes, so it uses no C library and keeps no descriptor: each event
 * is one short connection to the socket that SYMSIM_SOCKET names. listener.py is the other end.
 */

#if defined __x86_64__ && defined __LP64__
enum { READ = 0, CLOSE = 3, SOCKET = 41, CONNECT = 42, SENDTO = 44, SHUTDOWN = 48,
       SETSOCKOPT = 54, EXECVE = 59, GETCWD = 79, OPENAT = 257, READLINKAT = 267 };
#define CALL "mov %rdi,%rax; mov %rsi,%rdi; mov %rdx,%rsi; mov %rcx,%rdx; mov %r8,%r10;" \
             "mov %r9,%r8; xor %r9d,%r9d; syscall; ret"
#elif defined __aarch64__ && defined __LP64__
enum { READ = 63, CLOSE = 57, SOCKET = 198, CONNECT = 203, SENDTO = 206, SHUTDOWN = 210,
       SETSOCKOPT = 208, EXECVE = 221, GETCWD = 17, OPENAT = 56, READLINKAT = 78 };
#define CALL "mov x8,x0; mov x0,x1; mov x1,x2; mov x2,x3; mov x3,x4; mov x4,x5; mov x5,0;" \
             "svc 0; ret"
#endif

#ifndef CALL
/* On another machine the module declines, which the loader accepts in silence. */
unsigned la_version(unsigned version) { return 0; }
#else

__asm__(".text; .hidden system_call; system_call:" CALL);
__attribute__((visibility("hidden"))) long system_call(long, long, long, long, long, long);
#define sys(n, a, b, c, d, e) system_call(n, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e))

enum { AF_UNIX = 1, STREAM_CLOEXEC = 0x80001, NO_SIGPIPE = 0x4000, SOL_SOCKET = 1, RCVTIMEO = 20,
       SNDTIMEO = 21, SHUT_WR = 1, EINTR = 4, AT_FDCWD = -100, AT_BASE = 7, AT_EXECFN = 31 };
enum { WITHDRAW = -1, BE_SILENT = -2 }; /* any other answer is the number of the event */
struct link_map { long address; const char *name; };
struct scope { struct link_map **list; unsigned count; };
/* The start of glibc's private state. It is used only if "program" is what it should be. */
extern struct { struct link_map *program; unsigned loaded; struct scope *global; } _rtld_global;

static struct { short family; char path[108]; } listener = { AF_UNIX };
static char **arguments, **variables, path[4097];
static long *auxiliary_vector, last_event;
static struct link_map *program;
static int has_started, is_mapping = 1, is_silent;

/* The loader sets static TLS aside for an audit module's C library. Were that left unused, a
 * dlopen that fails for lack of room would work while it is recorded. */
__attribute__((tls_model("initial-exec"))) static __thread volatile char unused_room[96];

static const char *after(const char *text, const char *prefix) {
    for (; *prefix; prefix++)
        if (*text++ != *prefix) return 0;
    return text;
}

static char *auxiliary(long type) {
    for (long *entry = auxiliary_vector; *entry; entry += 2)
        if (*entry == type) return (char *)entry[1];
    return 0;
}

__attribute__((constructor)) static void initialize(int count, char **words, char **env) {
    arguments = words, variables = env, unused_room[0] = 0;
    for (; *env; env++) {
        const char *name = after(*env, "SYMSIM_SOCKET=");
        for (int n = 0; name && name[n] && n < 107; n++) listener.path[n] = name[n];
    }
    while (!*env) env++;
    auxiliary_vector = (long *)env;
}

/* Start the program again without this module. None of its own code has run yet. */
static void withdraw(void) {
    char **kept = variables, **words = arguments, *file = auxiliary(AT_EXECFN), magic = 0;
    for (char **each = variables; *each; each++)
        if (!after(*each, "LD_AUDIT=") && !after(*each, "SYMSIM_SOCKET=")) *kept++ = *each;
    *kept = 0;
    long fd = sys(OPENAT, AT_FDCWD, file, 0, 0, 0);
    sys(READ, fd, &magic, 1, 0, 0), sys(CLOSE, fd, 0, 0, 0, 0);
    if (magic == '#') /* the kernel has put the script's interpreter before its arguments */
        do words++; while (*words && !(after(*words, file) && after(file, *words)));
    if (auxiliary(AT_BASE) && *words) /* no base means that the loader was run by name */
        sys(EXECVE, file, words, variables, 0, 0);
}

static int put(long fd, const void *data, long size) {
    while (size > 0) {
        long sent = sys(SENDTO, fd, data, size, NO_SIGPIPE, 0);
        if (sent < 0 && sent != -EINTR) return 0;
        if (sent > 0) data = (const char *)data + sent, size -= sent;
    }
    return 1;
}

static void put_text(long fd, const char *text) {
    long size = 1;
    while (text[size - 1]) size++;
    put(fd, text, size);
}

static void tell(long kind, const char *name, const char *caller) {
    if (is_silent) return;
    long head[] = { last_event, kind, (long)name, 0 }, patience[] = { 5, 0 };
    long answer = WITHDRAW, fd = sys(SOCKET, AF_UNIX, STREAM_CLOEXEC, 0, 0, 0);
    sys(SETSOCKOPT, fd, SOL_SOCKET, RCVTIMEO, patience, sizeof patience);
    sys(SETSOCKOPT, fd, SOL_SOCKET, SNDTIMEO, patience, sizeof patience);
    if (sys(CONNECT, fd, &listener, sizeof listener, 0, 0) == 0) {
        while (kind == 's' && arguments[head[3]]) head[3]++;
        put(fd, head, sizeof head), put_text(fd, name), put_text(fd, caller);
        put_text(fd, sys(GETCWD, path, sizeof path, 0, 0, 0) > 0 ? path : "");
        for (char **each = arguments; kind == 's' && *each; each++) put_text(fd, *each);
        for (char **each = variables; kind == 's' && *each; each++) put_text(fd, *each);
        /* No event shows that a library which is loaded already has been made global. */
        struct scope *global = kind == 'd' && _rtld_global.program == program ? _rtld_global.global : 0;
        for (unsigned n = 1; global && n < global->count; n++) put_text(fd, global->list[n]->name);
        if (kind == 'd') put_text(fd, "");
        /* A module is not given dlopen's mode, but that lies a few frames up. The kernel copies
         * the stack, so that reading past its end is only an error. */
        for (int n = 0; kind == 'd' && n < 8 && put(fd, (char *)head + 512 * n, 512); n++) {}
        sys(SHUTDOWN, fd, SHUT_WR, 0, 0, 0);
        while (sys(READ, fd, &answer, sizeof answer, 0, 0) == -EINTR) {}
    }
    sys(CLOSE, fd, 0, 0, 0, 0);
    last_event = answer, is_silent = answer < 0;
    if (answer == WITHDRAW && !has_started) withdraw();
}

unsigned la_version(unsigned version) {
    if (version < 2) return 0; /* before glibc 2.35, an audit module makes all binding lazy */
    sys(READLINKAT, AT_FDCWD, "/proc/self/exe", path, sizeof path - 1, 0);
    tell('s', path, auxiliary(AT_EXECFN));
    return is_silent ? 0 : 2;
}

char *la_objsearch(char *name, struct link_map **caller, unsigned flag) {
    if (flag == 1 /* LA_SER_ORIG */) tell(is_mapping ? 'n' : 'd', name, (*caller)->name);
    return name;
}

unsigned la_objopen(struct link_map *map, long namespace, void *cookie) {
    if (!program) program = map;
    tell(namespace ? 'm' : 'o', map->name, "");
    return 0;
}

void la_activity(void *cookie, unsigned flag) {
    if (flag == 0 /* LA_ACT_CONSISTENT */ && is_mapping) tell('r', "", ""), has_started = 1;
    is_mapping = flag == 1 /* LA_ACT_ADD */;
}

unsigned la_objclose(struct link_map **map) {
    is_silent |= *map == program; /* the program is exiting, and may be in a sandbox by now */
    tell('c', (*map)->name, "");
    return 0;
}
#endif
