/* Files compiled into the binary. Use it in a file named *embedded.c, which make rebuilds when
 * an asset changes. */
#pragma once

/* Defines `symbol` as the NUL-terminated text of a file, by its path from the project's root. */
#define EMBED(symbol, path)                                                                 \
    __asm__(".pushsection .rodata\n.globl " #symbol "\n.hidden " #symbol "\n" #symbol ":\n" \
            ".incbin \"" path "\"\n.byte 0\n.popsection");                                  \
    extern const char symbol[]
