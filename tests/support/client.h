/* A small HTTP/1.1 client for a daemon on loopback. It asserts nothing, so any thread may use it.
 */
#pragma once

#include <cJSON.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *method, *path;
    const char *headers; /* lines that each end in "\r\n"; may be NULL, and may replace Host */
    const char *body;    /* may be NULL */
    size_t length;       /* 0 means strlen(body) */
} Call;

typedef struct {
    int status; /* 0 if no whole reply came */
    char *head; /* the status line and the headers */
    char *body; /* with a NUL after `length` */
    size_t length;
    cJSON *json; /* if the content type says JSON, and the body is */
} Reply;

/* A socket whose reads give up after a minute, or -1. */
int client_connect(int port);
bool client_write(int socket, const void *bytes, size_t length);
/* Connects and sends, asking the server to close afterwards. Returns the socket, or -1. */
int client_send(int port, Call);
/* Reads to the end, and closes the socket. */
Reply client_receive(int socket);
Reply client_call(int port, Call);

/* Copies a header's value; false if there is none. */
bool reply_header(const Reply *, const char *name, char *value, size_t capacity);
void reply_free(Reply *);
