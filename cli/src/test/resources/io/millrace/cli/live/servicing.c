/*
 * A DPDK application on the fail-safe driver, which it sends UDP through at a steady rate. It is also the far end, on a
 * virtio port beyond the NAT, where it answers each packet and notes the port that the packet came from.
 *
 * It prints a line whenever replies have settled on the other of the fail-safe driver's two devices.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <rte_alarm.h>
#include <rte_ethdev.h>
#include <rte_ip.h>
#include <rte_udp.h>
#include <signal.h>
#include <unistd.h>

#define FAST "net_virtio_user_fast"
#define FALLBACK "net_af_packet"
#define NEAR "net_failsafe"
#define FAR "net_virtio_user_far"

enum { FLOWS = 64, PER_SECOND = 100000, SETTLED = 50000, RING = 4096, BURST = 32, WATCH_MICROS = 200, MAX_SECONDS = 300 };

struct __attribute__((packed, aligned(2))) packet {
    struct rte_ether_hdr ethernet;
    struct rte_ipv4_hdr ip;
    struct rte_udp_hdr udp;
    uint64_t number;
    uint8_t padding[10];
};

static struct rte_mempool *pool;
static uint16_t nat_ports[FLOWS];
static unsigned long moved;

/*
 * The fail-safe driver lets go of a device only when that reports its removal, as a card's virtual function does.
 * virtio-user reports only that its link is down. The next three functions make up for that, with two calls that
 * DPDK exports for drivers.
 */
struct rte_eth_dev *rte_eth_dev_allocated(const char *name);
int rte_eth_dev_callback_process(struct rte_eth_dev *device, enum rte_eth_event_type event, void *result);

static uint16_t watched = RTE_MAX_ETHPORTS;

/* This runs on DPDK's interrupt thread, as the fail-safe driver's own plugging does. */
static void report_removal(void *unused)
{
    struct rte_eth_link link;
    if (watched != RTE_MAX_ETHPORTS && rte_eth_link_get_nowait(watched, &link) == 0 && !link.link_status) {
        watched = RTE_MAX_ETHPORTS;
        rte_eth_dev_callback_process(rte_eth_dev_allocated(FAST), RTE_ETH_EVENT_INTR_RMV, NULL);
    }
    rte_eal_alarm_set(WATCH_MICROS, report_removal, unused);
}

/* The fail-safe driver plugs its devices in through this function of DPDK's, and then reads their flags. */
int rte_eal_hotplug_add(const char *bus, const char *name, const char *arguments)
{
    int (*real)(const char *, const char *, const char *) = dlsym(RTLD_NEXT, __func__);
    int result = real(bus, name, arguments);
    struct rte_eth_dev_info info;
    if (result == 0 && strcmp(name, FAST) == 0 && rte_eth_dev_get_port_by_name(FAST, &watched) == 0 &&
        rte_eth_dev_info_get(watched, &info) == 0) {
        *(uint32_t *)info.dev_flags |= RTE_ETH_DEV_INTR_RMV;
    }
    return result;
}

/* The fail-safe driver insists on setting a device's link up, which virtio has no need or way to do. */
int rte_eth_dev_set_link_up(uint16_t port)
{
    return port == watched ? 0 : -ENOTSUP;
}

static uint16_t port_named(const char *name)
{
    uint16_t port;
    if (rte_eth_dev_get_port_by_name(name, &port) != 0) {
        rte_exit(1, "there is no %s\n", name);
    }
    return port;
}

static uint16_t start(const char *name)
{
    uint16_t port = port_named(name);
    struct rte_eth_conf plain = {0};
    if (rte_eth_dev_configure(port, 1, 1, &plain) || rte_eth_rx_queue_setup(port, 0, RING, 0, NULL, pool) ||
        rte_eth_tx_queue_setup(port, 0, RING, 0, NULL) || rte_eth_dev_start(port)) {
        rte_exit(1, "cannot start %s\n", name);
    }
    return port;
}

static void transmit(uint16_t port, struct rte_mbuf **packets, uint16_t count)
{
    uint16_t sent = rte_eth_tx_burst(port, 0, packets, count);
    rte_pktmbuf_free_bulk(packets + sent, count - sent);
}

static struct rte_mbuf *request(uint64_t number)
{
    struct rte_mbuf *buffer = rte_pktmbuf_alloc(pool);
    if (buffer == NULL) {
        rte_exit(1, "out of buffers\n");
    }
    struct packet *packet = (struct packet *)rte_pktmbuf_append(buffer, sizeof *packet);
    uint16_t ip_bytes = sizeof *packet - sizeof packet->ethernet;
    *packet = (struct packet){
        .ethernet = {{{2, 0, 0, 0, 0, 9}}, {{2, 0, 0, 0, 0, 5}}, htons(RTE_ETHER_TYPE_IPV4)},
        .ip = {.version_ihl = RTE_IPV4_VHL_DEF, .total_length = htons(ip_bytes), .time_to_live = 64,
               .next_proto_id = IPPROTO_UDP, .src_addr = htonl(RTE_IPV4(10, 0, 0, 5)),
               .dst_addr = htonl(RTE_IPV4(198, 51, 100, 10))},
        .udp = {htons(15000 + number % FLOWS), htons(7), htons(ip_bytes - sizeof packet->ip), 0},
        .number = number,
    };
    packet->ip.hdr_checksum = rte_ipv4_cksum(&packet->ip);
    return buffer;
}

/* Receives a burst, and keeps only our own packets. */
static uint16_t receive(uint16_t port, struct rte_mbuf **packets)
{
    uint16_t count = rte_eth_rx_burst(port, 0, packets, BURST), kept = 0;
    for (int i = 0; i < count; i++) {
        struct packet *packet = rte_pktmbuf_mtod(packets[i], struct packet *);
        if (packet->ethernet.ether_type == htons(RTE_ETHER_TYPE_IPV4) && packet->ip.next_proto_id == IPPROTO_UDP) {
            packets[kept++] = packets[i];
        } else {
            rte_pktmbuf_free(packets[i]);
        }
    }
    return kept;
}

#define SWAP(a, b) do { __typeof__(a) held = a; a = b; b = held; } while (0)

static uint16_t answer(uint16_t port)
{
    struct rte_mbuf *packets[BURST];
    uint16_t count = receive(port, packets);
    for (int i = 0; i < count; i++) {
        struct packet *packet = rte_pktmbuf_mtod(packets[i], struct packet *);
        uint16_t *known = &nat_ports[packet->number % FLOWS];
        if (ntohs(packet->udp.src_port) < 20000) {
            rte_exit(1, "a packet was not translated\n");
        }
        moved += *known != 0 && *known != packet->udp.src_port;
        *known = packet->udp.src_port;
        SWAP(packet->ethernet.src_addr, packet->ethernet.dst_addr);
        SWAP(packet->ip.src_addr, packet->ip.dst_addr);
        SWAP(packet->udp.src_port, packet->udp.dst_port);
    }
    transmit(port, packets, count);
    return count;
}

/* Counts replies, and reports once the last SETTLED of them have all come on one device, if that is news. */
static uint16_t count_replies(uint16_t port)
{
    static uint64_t received, expected, reported_loss, on_fallback_before;
    static const char *reported = "";
    struct rte_mbuf *packets[BURST];
    uint16_t count = receive(port, packets);
    for (int i = 0; i < count; i++) {
        expected = RTE_MAX(expected, rte_pktmbuf_mtod(packets[i], struct packet *)->number + 1);
    }
    rte_pktmbuf_free_bulk(packets, count);
    received += count;
    struct rte_eth_stats fallback;
    if (received % SETTLED < count && rte_eth_stats_get(port_named(FALLBACK), &fallback) == 0) {
        uint64_t on_fallback = fallback.ipackets - on_fallback_before;
        const char *device = on_fallback == 0 ? "fast" : on_fallback > SETTLED - BURST ? "fallback" : reported;
        on_fallback_before = fallback.ipackets;
        if (strcmp(device, reported) != 0) {
            printf("on %s: lost %lu, NAT ports changed %lu\n", device, expected - received - reported_loss, moved);
            fflush(stdout);
            reported = device;
            reported_loss = expected - received;
        }
    }
    return count;
}

int main(int argc, char **argv)
{
    signal(SIGPIPE, SIG_IGN); /* virtio-user writes to a back end that has hung up */
    if (rte_eal_init(argc, argv) < 0) {
        rte_exit(1, "cannot start DPDK\n");
    }
    pool = rte_pktmbuf_pool_create("packets", 8 * RING, 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE, 0);
    uint16_t far = start(FAR), near = start(NEAR);
    report_removal(NULL);

    uint64_t gap = rte_get_timer_hz() / PER_SECOND, due = rte_get_timer_cycles();
    for (uint64_t sent = 0; sent < (uint64_t)MAX_SECONDS * PER_SECOND;) {
        struct rte_mbuf *packets[BURST];
        uint16_t count = 0;
        for (uint64_t now = rte_get_timer_cycles(); count < BURST && due <= now; due += gap) {
            packets[count++] = request(sent++);
        }
        transmit(near, packets, count);
        if (answer(far) + count_replies(near) + count < BURST) {
            usleep(20);
        }
    }
    return 0;
}
