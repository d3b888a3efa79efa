#include "support/client.h"

#include "util/text.h"

#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

int client_connect(int port) {
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct timeval patience = {.tv_sec = 60};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    if (connect(fd, (struct sockaddr *)&address, sizeof address) != 0) {
        close(fd);
        return -1;
    }
    return fd;
}

bool client_write(int socket, const void *bytes, size_t length) {
    for (size_t done = 0; done < length;) {
        ssize_t sent = send(socket, (const char *)bytes + done, length - done, MSG_NOSIGNAL);
        if (sent <= 0)
            return false;
        done += (size_t)sent;
    }
    return true;
}

int client_send(int port, Call call) {
    int fd = client_connect(port);
    if (fd < 0)
        return -1;
    const char *headers = call.headers ? call.headers : "";
    size_t length = call.body && call.length == 0 ? strlen(call.body) : call.length;
    Text request = {0};
    text_printf(&request, "%s %s HTTP/1.1\r\nConnection: close\r\n%s", call.method, call.path,
                headers);
    if (!strcasestr(headers, "Host:"))
        text_printf(&request, "Host: 127.0.0.1:%d\r\n", port);
    if (call.body)
        text_printf(&request, "Content-Length: %zu\r\n", length);
    text_add(&request, "\r\n");
    text_add_bytes(&request, call.body, length);
    /* A server may answer before it has taken everything, so a failed write is not the end. */
    client_write(fd, request.bytes, request.length);
    text_free(&request);
    return fd;
}

/* Joins chunks in place. False unless the last, empty one came. */
static bool join_chunks(Reply *reply) {
    char *from = reply->body, *end = reply->body + reply->length;
    reply->length = 0;
    for (;;) {
        char *after;
        size_t size = strtoul(from, &after, 16);
        if (after == from || size + 4 > (size_t)(end - after))
            return false;
        memmove(reply->body + reply->length, after + 2, size);
        reply->length += size;
        from = after + size + 4;
        if (size == 0) {
            reply->body[reply->length] = '\0';
            return true;
        }
    }
}

Reply client_receive(int socket) {
    Text all = {0};
    text_add(&all, "");
    if (socket >= 0) {
        char block[1 << 16];
        for (ssize_t got; (got = read(socket, block, sizeof block)) > 0;)
            text_add_bytes(&all, block, (size_t)got);
        close(socket);
    }
    Reply reply = {.head = all.bytes, .body = all.bytes + all.length};
    char *gap = strstr(all.bytes, "\r\n\r\n");
    if (!gap)
        return reply;
    gap[2] = '\0';
    reply.body = gap + 4;
    reply.length = all.length - (size_t)(reply.body - all.bytes);
    char value[128];
    if (reply_header(&reply, "Transfer-Encoding", value, sizeof value) && !join_chunks(&reply))
        return reply;
    reply.status = (int)strtol(reply.head + strlen("HTTP/1.1"), NULL, 10);
    if (reply_header(&reply, "Content-Type", value, sizeof value) && strstr(value, "json") &&
        !strstr(value, "ndjson"))
        reply.json = cJSON_ParseWithLengthOpts(reply.body, reply.length + 1, NULL, true);
    return reply;
}

Reply client_call(int port, Call call) {
    return client_receive(client_send(port, call));
}

bool reply_header(const Reply *reply, const char *name, char *value, size_t capacity) {
    char start[64];
    snprintf(start, sizeof start, "\r\n%s: ", name);
    const char *found = strcasestr(reply->head, start);
    if (!found)
        return false;
    found += strlen(start);
    snprintf(value, capacity, "%.*s", (int)strcspn(found, "\r"), found);
    return true;
}

void reply_free(Reply *reply) {
    cJSON_Delete(reply->json);
    free(reply->head);
    *reply = (Reply){0};
}
