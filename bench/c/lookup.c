/*
 * The peer of `bench/run lookup`: rte_hash bulk lookups of 16-byte keys, then one read of each flow's record.
 *
 * It runs on one core, in bursts of 32, over flows drawn uniformly at random, on transparent huge pages. The table is in
 * its lock-free mode, as Millrace's is. Prints millions a second.
 */
#include <netinet/in.h>
#include <nmmintrin.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

#include <rte_eal.h>
#include <rte_hash.h>
#include <rte_hash_crc.h>
#include <rte_malloc.h>

enum { BURST = 32, HEAP_PAGE = 2 << 20 };

struct key { uint32_t src, dst; uint16_t sport, dport; uint32_t proto; };

struct flow { uint16_t value; } __rte_cache_aligned;

static double now(void)
{
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec + t.tv_nsec * 1e-9;
}

static inline uint32_t draw(uint64_t *state, uint32_t flows)
{
	*state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
	return ((*state >> 32) * flows) >> 32;
}

static inline struct key key_of(uint32_t flow)
{
	return (struct key){ htonl(0x0a000000 + (flow >> 6)), htonl(0xc6336401),
			     htons(20000 + (flow & 63)), htons(443), IPPROTO_TCP };
}

/* Stores the key with one write, since rte_hash reads it with one, and returns the table's hash of it. */
static inline hash_sig_t put_key(struct key *to, struct key k)
{
	uint64_t addresses = k.src | (uint64_t)k.dst << 32;
	uint64_t rest = k.sport | (uint32_t)k.dport << 16 | (uint64_t)k.proto << 32;
	_mm_storeu_si128((void *)to, _mm_set_epi64x(rest, addresses));
	return _mm_crc32_u64(_mm_crc32_u64(0, addresses), rest);
}

/* A DPDK heap on transparent huge pages, so that no huge pages need reserving. */
static int huge_heap(size_t bytes)
{
	bytes = RTE_ALIGN_CEIL(bytes, HEAP_PAGE);
	char *raw = mmap(NULL, bytes + HEAP_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (raw == MAP_FAILED)
		rte_exit(1, "no memory\n");
	char *base = RTE_PTR_ALIGN_CEIL(raw, HEAP_PAGE);
	madvise(base, bytes, MADV_HUGEPAGE);
	if (rte_malloc_heap_create("flows") || rte_malloc_heap_memory_add("flows", base, bytes, NULL, 0, HEAP_PAGE))
		rte_exit(1, "no heap\n");
	return rte_malloc_heap_get_socket("flows");
}

static unsigned lookup_burst(struct rte_hash *table, struct flow *records, uint64_t *rng, uint32_t flows)
{
	struct key keys[BURST];
	const void *refs[BURST];
	hash_sig_t signatures[BURST];
	int32_t found[BURST];
	unsigned hits = 0;

	for (int i = 0; i < BURST; i++) {
		signatures[i] = put_key(&keys[i], key_of(draw(rng, flows)));
		refs[i] = &keys[i];
	}
	rte_hash_lookup_with_hash_bulk(table, refs, signatures, BURST, found);
	for (int i = 0; i < BURST; i++)
		hits += found[i] >= 0 && records[found[i]].value != 0;
	return hits;
}

int main(int argc, char **argv)
{
	if (argc < 2 || atol(argv[1]) < 1) {
		fprintf(stderr, "usage: bench/rte-hash FLOWS [SECONDS]\n");
		return 2;
	}
	uint32_t flows = atol(argv[1]);
	double seconds = argc > 2 ? atof(argv[2]) : 3;
	char *eal[] = { argv[0], "--no-huge", "--no-pci", "--no-telemetry", "--no-shconf", "-m", "64", "--log-level=3" };
	if (rte_eal_init(RTE_DIM(eal), eal) < 0)
		return 1;

	uint32_t entries = RTE_MAX(flows + flows / 4, 64u);
	int heap = huge_heap((size_t)entries * 192 + (32 << 20));
	struct rte_hash *table = rte_hash_create(&(struct rte_hash_parameters){
		.name = "flows", .entries = entries, .key_len = sizeof(struct key), .hash_func = rte_hash_crc,
		.socket_id = heap, .extra_flag = RTE_HASH_EXTRA_FLAGS_RW_CONCURRENCY_LF });
	struct flow *records = rte_zmalloc_socket(NULL, (size_t)entries * sizeof *records, 64, heap);
	if (!table || !records)
		rte_exit(1, "no table\n");
	for (uint32_t i = 0; i < flows; i++) {
		struct key k = key_of(i);
		int at = rte_hash_add_key(table, &k);
		if (at < 0)
			rte_exit(1, "table full\n");
		records[at].value = 1;
	}

	uint64_t rng = 1, sent = 0, hits = 0;
	double start = now(), elapsed;
	do {
		for (int i = 0; i < 1000; i++, sent += BURST)
			hits += lookup_burst(table, records, &rng, flows);
	} while ((elapsed = now() - start) < seconds);
	if (hits != sent)
		rte_exit(1, "%lu of %lu missed\n", sent - hits, sent);
	printf("%.2f\n", sent / elapsed / 1e6);
	return 0;
}
