// The way to each neighbour. All that an exchange has for one of them travels as one message.
//
// An exchange is: put what goes and count what comes, finish the queue, begin, end, take.
#pragma once

#include "device/process.h"
#include "mpi/exchange.h"

typedef struct hy_link hy_link;

typedef struct {
    hy_process *process;
    HY_LIST(hy_link *) all;
    hy_exchange messages;
} hy_links;

hy_link *hy_link_to(hy_links *links, int peer);

// Planning counts the parcels of each exchange that may come, and then has room made for them.
void hy_link_count(hy_link *link, int64_t out_bytes, int64_t in_bytes);
void hy_links_make_room(hy_links *links);
double hy_links_bytes(const hy_links *links); // of the device's memory, at most
void hy_links_allocate(hy_links *links);

char *hy_link_put(hy_link *link, int64_t bytes); // gives the place to copy them to
void hy_links_begin(hy_links *links);
void hy_links_end(hy_links *links);
const char *hy_link_take(hy_link *link,
                         int64_t bytes); // the place to copy them from; NULL if the device has failed
