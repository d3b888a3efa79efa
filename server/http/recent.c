/* Each address has one slot, by its hash, and takes it from whatever was there. */
#include "http/recent.h"

#include "base/hash.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { SLOTS = 64, LARGEST_BYTES = 128 << 10 };

typedef struct {
    pthread_mutex_t lock;
    ReplyKey key;
    const char *content_type;
    Text body;
} Slot;

struct Recent {
    Slot slots[SLOTS];
};

Recent *recent_new(void) {
    Recent *recent = calloc(1, sizeof *recent);
    for (size_t i = 0; recent && i < SLOTS; i++)
        pthread_mutex_init(&recent->slots[i].lock, NULL);
    return recent;
}

void recent_free(Recent *recent) {
    for (size_t i = 0; recent && i < SLOTS; i++) {
        pthread_mutex_destroy(&recent->slots[i].lock);
        text_free(&recent->slots[i].key.address);
        text_free(&recent->slots[i].body);
    }
    free(recent);
}

static Slot *slot_of(Recent *recent, const Text *address) {
    return &recent->slots[hash_text(address->bytes, address->length) % SLOTS];
}

static bool is_usable(const ReplyKey *key) {
    return key->version != 0 && !key->address.failed;
}

bool recent_find(Recent *recent, const ReplyKey *key, Response *response) {
    if (!is_usable(key))
        return false;
    Slot *slot = slot_of(recent, &key->address);
    pthread_mutex_lock(&slot->lock);
    bool found = slot->key.version == key->version &&
                 slot->key.address.length == key->address.length &&
                 memcmp(slot->key.address.bytes, key->address.bytes, key->address.length) == 0;
    if (found) {
        response->content_type = slot->content_type;
        text_add_bytes(&response->body, slot->body.bytes, slot->body.length);
    }
    pthread_mutex_unlock(&slot->lock);
    return found;
}

static bool replace(Text *text, const Text *source) {
    text_free(text);
    text_add_bytes(text, source->bytes, source->length);
    return !text->failed;
}

void recent_keep(Recent *recent, const ReplyKey *key, const Response *response) {
    if (!is_usable(key) || response->status != 200 || response->n_headers > 0 ||
        response->stream.fill || key->address.length + response->body.length > LARGEST_BYTES)
        return;
    Slot *slot = slot_of(recent, &key->address);
    pthread_mutex_lock(&slot->lock);
    bool copied =
        replace(&slot->key.address, &key->address) && replace(&slot->body, &response->body);
    slot->key.version = copied ? key->version : 0;
    slot->content_type = response->content_type;
    pthread_mutex_unlock(&slot->lock);
}
