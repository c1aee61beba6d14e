/*
 * The network. A request arrives after a random delay, and its answer comes back after another, so
 * both overtake each other. A long read or write moves in bursts, from its end to its start.
 * Whoever polls does what is due, and a thread does it when nobody polls.
 */
#include "adapter.h"

#include <linux/futex.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

enum { BURST = 256 << 10, RETRY_FOR_EVER = 7, RETRY_NS = 100000, SILENCE_NS = 1000000 };
#define NEVER INT64_MAX

static struct request *wire, *last; /* sorted by time; the last is NULL where it is not known */
static _Atomic long next_due = NEVER;

/* The thread sleeps on the word until this time. */
static long alarm_at = NEVER;
static uint32_t alarm_word;

static long now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000L + time.tv_nsec;
}

/* One packet in 64 takes a path that is ten times as slow. */
static long delay(void) {
  static unsigned seed = 1;
  return settings.delay_ns ? rand_r(&seed) % settings.delay_ns * (rand_r(&seed) % 64 ? 1 : 10) : 0;
}

/* Copies between this process and that of an adapter, and returns false at a bad page. */
static bool copy(void *here, struct adapter *adapter, uintptr_t there, size_t length, bool outward) {
  if (adapter == self && !settings.delay_ns) {
    memmove(outward ? (void *)there : here, outward ? here : (void *)there, length);
    return true;
  }
  struct iovec local = {here, length}, remote = {(void *)there, length};
  return (outward ? process_vm_writev : process_vm_readv)(adapter->address.pid, &local, 1, &remote, 1, 0) == (ssize_t)length;
}

/* The kernel destroys the queue pairs of a process that ends. */
static bool is_running(struct adapter *adapter) {
  char byte;
  return adapter == self || copy(&byte, adapter, adapter->mapped_at, 1, false);
}

static uint32_t domain_of(struct request *request) { return self->pairs[request->pair].domain; }

static void complete_receive(struct adapter *target, struct request *request, enum status status) {
  struct pair *pair = &target->pairs[request->remote_pair];
  complete(target, pair->receive_queue,
           (struct completion){.id = pair->receives[pair->taken++ % MAX_RECEIVES].id,
                               .status = status,
                               .opcode = request->opcode == IBV_WC_SEND ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM,
                               .has_immediate = request->has_immediate,
                               .immediate = request->immediate,
                               .length = request->length,
                               .pair = request->remote_pair,
                               .source_pair = request->pair,
                               .source_handle = find_handle(target, pair->domain, self->address),
                               .source = self->address});
}

static enum status gather(struct request *request, char *datagram) {
  if (request->length > MAX_DATAGRAM) return BAD_LOCAL_LENGTH;
  memcpy(datagram, request->inline_data, MAX_INLINE);
  for (int i = 0; i < request->buffers; i++) {
    struct ibv_sge buffer = request->buffer[i];
    uintptr_t from = translate(self, domain_of(request), buffer, 0);
    if (buffer.length && (!from || !copy(datagram, self, from, buffer.length, false))) return BAD_LOCAL_KEY;
    datagram += buffer.length;
  }
  return OK;
}

static enum status scatter(struct adapter *target, struct pair *pair, char *datagram, uint32_t length) {
  struct receive *receive = &pair->receives[pair->taken % MAX_RECEIVES];
  for (int i = 0; i < receive->buffers && length; i++) {
    uint32_t part = length < receive->buffer[i].length ? length : receive->buffer[i].length;
    uintptr_t to = translate(target, pair->domain, receive->buffer[i], IBV_ACCESS_LOCAL_WRITE);
    if (!to || !copy(datagram, target, to, part, true)) return BAD_LOCAL_KEY;
    datagram += part;
    length -= part;
  }
  return length ? BAD_LOCAL_LENGTH : OK;
}

static enum status deliver_send(struct adapter *target, struct pair *pair, struct request *request) {
  char datagram[MAX_DATAGRAM];
  enum status status = gather(request, datagram);
  if (status != OK) return status;
  status = scatter(target, pair, datagram, request->length);
  complete_receive(target, request, status);
  request->moved = request->length;
  return status == OK ? OK : status == BAD_LOCAL_LENGTH ? BAD_REMOTE_LENGTH : BAD_REMOTE_STATUS;
}

/* Both keys are checked for each burst, and also where there are no bytes. */
static enum status move_burst(struct adapter *target, struct pair *pair, struct request *request) {
  bool writes = request->opcode == IBV_WC_RDMA_WRITE;
  struct ibv_sge remote = {request->remote_address, request->length, local_key_of(request->remote_key)};
  uintptr_t here = translate(self, domain_of(request), request->buffer[0], writes ? 0 : IBV_ACCESS_LOCAL_WRITE);
  uintptr_t there = translate(target, pair->domain, remote, writes ? IBV_ACCESS_REMOTE_WRITE : IBV_ACCESS_REMOTE_READ);
  if (request->length > MAX_RDMA) return BAD_LOCAL_LENGTH;
  if (!here) return BAD_LOCAL_KEY;
  if (find_handle(target, pair->domain, self->address) == NO_HANDLE) return UNKNOWN_PEER;
  if (!there) return BAD_REMOTE_ADDRESS;
  uint64_t left = request->length - request->moved, burst = left < BURST ? left : BURST;
  if (!copy((char *)here + left - burst, target, there + left - burst, burst, writes)) return BAD_REMOTE_ADDRESS;
  request->moved += burst;
  if (request->has_immediate && burst == left) complete_receive(target, request, OK);
  return OK;
}

static enum status arrive(struct adapter *target, struct request *request) {
  struct pair *pair = &target->pairs[request->remote_pair % MAX_PAIRS];
  bool exists = request->remote_pair < MAX_PAIRS && pair->used && pair->receiving && pair->qkey == request->qkey;
  if (!exists || !is_running(target)) return BAD_DESTINATION;
  bool is_send = request->opcode == IBV_WC_SEND;
  if ((is_send || request->has_immediate) && pair->taken == pair->posted) return NO_RECEIVE;
  return is_send ? deliver_send(target, pair, request) : move_burst(target, pair, request);
}

/* Takes a request one step towards its answer, and returns how long the next step has to wait. */
static long step(struct request *request, long time) {
  struct adapter *target = adapter_at(self->handles[request->handle].peer);
  if (self->unplugged || self->removed || (target && target->unplugged)) {
    request->status = UNRESPONSIVE;
    request->answered = time - request->posted_at > settings.timeout_ns;
    return SILENCE_NS;
  }
  /* To wait for another adapter's lock while holding this one could deadlock. */
  if (target && target != self && !try_lock(target)) return 1000;
  request->status = target ? arrive(target, request) : BAD_DESTINATION;
  if (target && target != self) pthread_mutex_unlock(&target->lock);

  if (request->status == NO_RECEIVE && request->retries) {
    request->retries -= request->retries != RETRY_FOR_EVER;
    return RETRY_NS;
  }
  request->answered = request->status != OK || request->moved == request->length;
  return delay();
}

/* Does what is due for one request. Returns true if that completed it. */
static bool advance(struct request *request, long time) {
  while (request->due <= time && !request->answered) request->due = time + step(request, time);
  if (request->due > time) return false;
  self->carried[request->opcode] += request->status == OK;
  complete(self, request->send_queue,
           (struct completion){.id = request->id, .status = request->status, .opcode = request->opcode, .pair = request->pair});
  return true;
}

static void schedule(struct request *request);

/* Does what is due, the earliest first: the wire is sorted by time. */
static void run_due(void) {
  long time = now();
  while (wire && wire->due <= time) {
    struct request *request = wire;
    wire = request->next;
    if (!wire) last = NULL;
    if (advance(request, time)) free(request);
    else schedule(request);
  }
  next_due = wire ? wire->due : NEVER;
}

void run_wire(void) {
  if (next_due == NEVER || next_due > now()) return;
  lock();
  run_due();
  unlock();
}

static void *run_for_ever(void *unused) {
  prctl(PR_SET_TIMERSLACK, 1000);
  for (;;) {
    lock();
    run_due();
    long until = alarm_at = next_due;
    uint32_t word = alarm_word;
    unlock();
    struct timespec deadline = {until / 1000000000L, until % 1000000000L};
    syscall(SYS_futex, &alarm_word, FUTEX_WAIT_BITSET_PRIVATE, word, until == NEVER ? NULL : &deadline, NULL, FUTEX_BITSET_MATCH_ANY);
  }
  return NULL;
}

static void start_thread(void) {
  pthread_t thread;
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  if (pthread_create(&thread, NULL, run_for_ever, NULL)) abort();
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void schedule(struct request *request) {
  struct request **place = last && last->due <= request->due ? &last->next : &wire;
  while (*place && (*place)->due <= request->due) place = &(*place)->next;
  request->next = *place;
  *place = request;
  if (!request->next) last = request;
  next_due = wire->due;
  if (request->due < alarm_at) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_thread);
    alarm_at = request->due;
    alarm_word++;
    syscall(SYS_futex, &alarm_word, FUTEX_WAKE_PRIVATE, 1);
  }
}

void transmit(struct request *list) {
  long time = now();
  while (list) {
    struct request *request = list;
    list = request->next;
    request->posted_at = time;
    request->due = time + delay();
    if (request->handle == NO_HANDLE) {
      request->answered = true;
      request->status = FLUSHED;
    }
    if (advance(request, time)) free(request);
    else schedule(request);
  }
}

/* Destroying a queue pair drops its requests without a completion, whether they arrived or not. */
void cancel_requests(uint32_t pair) {
  last = NULL;
  for (struct request **place = &wire; *place;) {
    struct request *request = *place;
    if (request->pair == pair) {
      *place = request->next;
      free(request);
    } else {
      place = &request->next;
    }
  }
}

/* Destroying an address handle fails the requests that use it. */
void flush_requests(uint32_t handle) {
  for (struct request *request = wire; request; request = request->next) {
    if (request->handle == handle) {
      request->answered = true;
      request->status = FLUSHED;
    }
  }
}
