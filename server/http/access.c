#include "http/access.h"

#include <arpa/inet.h>
#include <nettle/memops.h>
#include <nettle/sha2.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

/* `host` is a Host header: a name or an address, perhaps with a port. */
static bool names_loopback(const char *host) {
    bool bracketed = *host == '[';
    size_t length = strcspn(host + bracketed, bracketed ? "]" : ":");
    char name[INET6_ADDRSTRLEN];
    if (length >= sizeof name)
        return false;
    snprintf(name, sizeof name, "%.*s", (int)length, host + bracketed);
    struct in_addr v4;
    struct in6_addr v6;
    if (bracketed)
        return inet_pton(AF_INET6, name, &v6) == 1 && IN6_IS_ADDR_LOOPBACK(&v6);
    return strcasecmp(name, "localhost") == 0 ||
           (inet_pton(AF_INET, name, &v4) == 1 && ntohl(v4.s_addr) >> 24 == IN_LOOPBACKNET);
}

static bool header_is(const Request *request, const char *name, const char *value) {
    const char *found = request_header(request, name);
    return found && strcmp(found, value) == 0;
}

bool access_check_site(const Request *request, bool has_token, Error *error) {
    const char *host = request_header(request, "Host");
    if (!has_token && host && !names_loopback(host))
        return error_set(error, ERROR_FORBIDDEN,
                         "the Host '%.100s' is not this machine's loopback; to serve other names, "
                         "start the daemon with --token-file",
                         host);
    /* The scheme is not compared, because a proxy in front may be the one that speaks TLS. */
    const char *origin = request_header(request, "Origin");
    const char *scheme_end = origin ? strstr(origin, "://") : NULL;
    if (origin && !(scheme_end && host && strcasecmp(scheme_end + 3, host) == 0))
        return error_set(error, ERROR_FORBIDDEN, "pages from the Origin '%.100s' are not allowed",
                         origin);
    /* Browsers send no Origin for an image or a script. A link that a person follows is fine. */
    if ((header_is(request, "Sec-Fetch-Site", "cross-site") ||
         header_is(request, "Sec-Fetch-Site", "same-site")) &&
        !header_is(request, "Sec-Fetch-Dest", "document"))
        return error_set(error, ERROR_FORBIDDEN, "pages from other sites are not allowed");
    return true;
}

static void digest(const char *text, uint8_t out[SHA256_DIGEST_SIZE]) {
    struct sha256_ctx hash;
    sha256_init(&hash);
    sha256_update(&hash, strlen(text), (const uint8_t *)text);
    sha256_digest(&hash, SHA256_DIGEST_SIZE, out);
}

bool access_check_token(const Request *request, const char *token, Error *error) {
    static const char scheme[] = "Bearer ";
    const char *header = request_header(request, "Authorization");
    if (!header || strncasecmp(header, scheme, strlen(scheme)) != 0)
        return error_set(error, ERROR_UNAUTHORIZED,
                         "send the header 'Authorization: Bearer TOKEN'");
    const char *given = header + strlen(scheme);
    given += strspn(given, " ");
    /* Digests have one length, whatever the tokens' are. */
    uint8_t ours[SHA256_DIGEST_SIZE], theirs[SHA256_DIGEST_SIZE];
    digest(token, ours);
    digest(given, theirs);
    return memeql_sec(ours, theirs, sizeof ours) ||
           error_set(error, ERROR_UNAUTHORIZED, "the token is wrong");
}
