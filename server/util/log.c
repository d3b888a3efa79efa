#include "util/log.h"

#include "util/text.h"
#include "util/timestamp.h"

#include <stdio.h>

PRINTF_LIKE(2, 0) static void log_line(const char *level, const char *format, va_list arguments) {
    char message[2048], now[TIMESTAMP_BYTES];
    vsnprintf(message, sizeof message, format, arguments);
    Text line = {0};
    text_printf(&line, "%s %s ", timestamp_format(now, timestamp_now()), level);
    text_add_escaped(&line, message);
    text_add_char(&line, '\n');
    if (!line.failed)
        fputs(line.bytes, stderr);
    text_free(&line);
}

void log_info(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    log_line("info", format, arguments);
    va_end(arguments);
}

void log_error(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    log_line("error", format, arguments);
    va_end(arguments);
}
