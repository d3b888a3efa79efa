/* Files compiled into the binary. Use it in a file named *embedded.c, which make rebuilds when
 * an asset changes. */
#pragma once

#define EMBED_FILE(path) ".incbin \"" path "\"\n"
#define EMBED_FILES(symbol, files)                                                                \
    __asm__(".pushsection .rodata\n.globl " #symbol "\n.hidden " #symbol "\n" #symbol ":\n" files \
            ".byte 0\n.popsection");                                                              \
    extern const char(symbol)[]

/* Defines `symbol` as the NUL-terminated text of a file, by its path from the project's root. */
#define EMBED(symbol, path) EMBED_FILES(symbol, EMBED_FILE(path))
/* The same, of two files end to end. */
#define EMBED_JOINED(symbol, first, second) \
    EMBED_FILES(symbol, EMBED_FILE(first) EMBED_FILE(second))
