#include "array/links.h"

// With IPC only this goes through MPI, and the neighbour fetches the message itself.
typedef struct {
    hy_memory_handle outbox;
    int64_t offset;
} notice;

struct hy_link {
    int peer;
    hy_transport by;
    int64_t out_room, in_room;
    char *outbox, *inbox;
    notice told, heard;
    // Of the exchange under way:
    int64_t out_bytes, in_bytes;
    const char *next_in;
};

hy_link *hy_link_to(hy_links *links, int peer) {
    HY_EACH (link, links->all)
        if ((*link)->peer == peer) return *link;
    hy_link *link = HY_NEW(&links->process->arena, hy_link, 1);
    link->peer = peer;
    HY_APPEND(&links->process->arena, links->all, link);
    return link;
}

void hy_link_count(hy_link *link, int64_t out_bytes, int64_t in_bytes) {
    link->out_bytes += out_bytes;
    link->in_bytes += in_bytes;
}

void hy_links_make_room(hy_links *links) {
    HY_EACH (each, links->all) {
        hy_link *link = *each;
        link->out_room = HY_MAX(link->out_room, link->out_bytes);
        link->in_room = HY_MAX(link->in_room, link->in_bytes);
        link->out_bytes = link->in_bytes = 0;
    }
}

double hy_links_bytes(const hy_links *links) {
    const hy_process *process = links->process;
    bool all_pinned = process->card.is_gpu && !process->offline && process->within_node == HY_BY_HOST &&
                      process->between_nodes == HY_BY_HOST;
    double bytes = 0;
    HY_EACH (link, links->all) bytes += 2 * (double)HY_MAX((*link)->out_room, (*link)->in_room);
    return all_pinned ? 0 : bytes;
}

static void allocate_boxes(hy_device *device, hy_link *link) {
    int64_t bytes = link->out_room + (link->by == HY_BY_IPC ? link->out_room : link->in_room);
    link->outbox = device->allocate(device, HY_MAX(bytes, 1),
                                    link->by == HY_BY_HOST ? HY_MEMORY_PINNED : HY_MEMORY_PLAIN);
    if (!link->outbox) return;
    link->inbox = link->outbox + link->out_room;
    if (link->by == HY_BY_IPC) link->told.outbox = device->export_memory(device, link->outbox);
}

void hy_links_allocate(hy_links *links) {
    hy_process *process = links->process;
    HY_EACH (link, links->all) {
        bool is_near = process->nodes[(*link)->peer] == process->nodes[process->world->rank];
        (*link)->by = is_near ? process->within_node : process->between_nodes;
        allocate_boxes(process->device, *link);
    }
    links->messages = hy_exchange_empty(process->world, &process->arena);
}

char *hy_link_put(hy_link *link, int64_t bytes) {
    link->out_bytes += bytes;
    return link->outbox + link->told.offset + link->out_bytes - bytes;
}

static void post(hy_exchange *messages, hy_parcels *list, int peer, void *data, int64_t bytes) {
    HY_APPEND(messages->arena, *list, (hy_parcel){peer, .data = data, bytes});
}

void hy_links_begin(hy_links *links) {
    hy_exchange *messages = &links->messages;
    messages->out.count = messages->in.count = 0;
    HY_EACH (each, links->all) {
        hy_link *link = *each;
        if (link->by != HY_BY_IPC) {
            post(messages, &messages->out, link->peer, link->outbox, link->out_bytes);
            post(messages, &messages->in, link->peer, link->inbox, link->in_bytes);
        } else if (link->out_bytes || link->in_bytes) {
            post(messages, &messages->out, link->peer, &link->told, sizeof(notice));
            post(messages, &messages->in, link->peer, &link->heard, sizeof(notice));
        }
    }
    hy_exchange_begin(messages);
}

// A neighbour may still be fetching one message while the next is packed, so the two halves of an outbox take
// turns. Its notice, which always comes, says that it has all of the message before that.
static void turn_to_next_half(hy_device *device, hy_link *link) {
    link->told.offset = link->out_room - link->told.offset;
    const char *theirs = link->in_bytes ? device->import_memory(device, &link->heard.outbox) : NULL;
    link->next_in = theirs ? theirs + link->heard.offset : NULL;
}

void hy_links_end(hy_links *links) {
    hy_exchange_end(&links->messages);
    HY_EACH (each, links->all) {
        hy_link *link = *each;
        link->next_in = link->inbox;
        if (link->by == HY_BY_IPC && (link->out_bytes || link->in_bytes))
            turn_to_next_half(links->process->device, link);
        link->out_bytes = link->in_bytes = 0;
    }
}

const char *hy_link_take(hy_link *link, int64_t bytes) {
    const char *place = link->next_in;
    if (place) link->next_in += bytes;
    return place;
}
