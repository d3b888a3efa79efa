/* Lines and characters of a program's text. A column is one UTF-8 character, or one stray byte. */
#pragma once

/* Past the byte order mark, if there is one. */
const char *source_start(const char *source);
/* Bytes in the line break here (LF, CRLF or CR); 0 if there is none. */
int source_line_break(const char *at);
/* Bytes in the character here. Its code point is -1 for a byte that is not valid UTF-8. */
int source_character(const char *at, int *code_point);
