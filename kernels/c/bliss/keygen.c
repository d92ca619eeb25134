/* Key generation. NOT constant time. */
#include <string.h>

#include "parts.h"

#define HALF (BLISS_N / 2)

void ntt_forward(uint16_t *poly);
void ntt_inverse(uint16_t *poly);
uint16_t modmul(uint16_t a, uint16_t b);

/* Each try takes two bytes: nine bits of position, and a sign. */
static void draw_sparse(int8_t *poly, random_reader *reader) {
    memset(poly, 0, BLISS_N);
    for (uint16_t placed = 0; placed < BLISS_ONES + BLISS_TWOS;) {
        uint8_t low = random_byte(reader), high = random_byte(reader);
        int8_t *place = poly + (low | (high & 1) << 8);
        if (*place == 0) {
            int8_t magnitude = placed++ < BLISS_ONES ? 1 : 2;
            *place = high & 2 ? -magnitude : magnitude;
        }
    }
}

/* NTT(poly), or NTT(2 poly + 1). */
static void transform(uint16_t *out, const int8_t *poly, uint8_t is_s2) {
    for (uint16_t i = 0; i < BLISS_N; i++) {
        int16_t value = is_s2 ? 2 * poly[i] + (i == 0) : poly[i];
        out[i] = value < 0 ? value + RING_Q : value;
    }
    ntt_forward(out);
}

/* The first row of S^t S is s1(x) s1(1/x) + s2(x) s2(1/x); its entries are far below q / 2.
 * In bit-reversed order, the values at a root and at its inverse are mirror images. */
static void first_gram_row(int16_t *row, const uint16_t *s1, const uint16_t *s2) {
    for (uint16_t i = 0, j = BLISS_N - 1; i < j; i++, j--) {
        int16_t sum = modmul(s1[i], s1[j]) + modmul(s2[i], s2[j]);
        row[i] = row[j] = sum < RING_Q ? sum : sum - RING_Q;
    }
    ntt_inverse((uint16_t *)row);
    for (uint16_t i = 0; i < HALF; i++)
        if (row[i] > RING_Q / 2)
            row[i] -= RING_Q;
}

static uint16_t magnitude(int16_t value) {
    return value < 0 ? -value : value;
}

/* Shell's sort of the positions 1 to HALF - 1, largest magnitude first. */
static void sort_positions(uint8_t *order, const int16_t *row) {
    for (uint8_t i = 0; i < HALF - 1; i++)
        order[i] = i + 1;
    for (uint8_t gap = 40; gap; gap /= 3) {
        for (uint8_t i = gap; i < HALF - 1; i++) {
            uint8_t position = order[i], j = i;
            uint16_t size = magnitude(row[position]);
            for (; j >= gap && magnitude(row[order[j - gap]]) < size; j -= gap)
                order[j] = order[j - gap];
            order[j] = position;
        }
    }
}

/* The sum of the kappa largest entries of row `number`, which is below HALF. With t the first row,
 * that holds t[0], then t[m] twice for each m up to `number`, and t[m] and -t[m] for the others.
 * Should the positive entries run out, the result errs upwards. */
static uint16_t row_sum(const int16_t *first, const uint8_t *order, uint8_t number) {
    uint16_t sum = first[0];
    uint8_t wanted = BLISS_KAPPA - 1;
    for (uint8_t i = 0; wanted && i < HALF - 1; i++) {
        int16_t entry = first[order[i]];
        uint8_t copies = order[i] > number ? 1 : entry > 0 ? 2 : 0;
        for (; copies && wanted; copies--, wanted--)
            sum += magnitude(entry);
    }
    return sum;
}

/* N_kappa, an upper bound on |S c|^2. Rows i and N - 1 - i have the same entries, so each sum
 * counts twice. The first row's unused half is the work space. */
static uint32_t n_kappa(int16_t *first) {
    uint16_t largest[(BLISS_KAPPA + 1) / 2] = {0};
    uint8_t *order = (uint8_t *)(first + HALF);
    sort_positions(order, first);
    for (uint16_t number = 0; number < HALF; number++) {
        uint16_t sum = row_sum(first, order, number);
        uint8_t i = (BLISS_KAPPA - 1) / 2;
        if (sum <= largest[i])
            continue;
        for (; i && largest[i - 1] < sum; i--)
            largest[i] = largest[i - 1];
        largest[i] = sum;
    }
    uint32_t total = 0;
    for (uint8_t i = 0; i < BLISS_KAPPA; i++)
        total += largest[i / 2];
    return total;
}

/* Whether s2 c fits in signed bytes for every c. Only set 4 has enough twos for it not to. */
static uint8_t fits_bytes(const int8_t *g) {
    const int8_t most_twos = 63 - BLISS_KAPPA;
    if (BLISS_TWOS <= most_twos)
        return 1;
    int8_t positive = 0;
    for (uint16_t i = 0; i < BLISS_N; i++)
        positive += g[i] == -2;
    /* From one coefficient of the product to the next, one entry of g changes sign. */
    for (uint16_t i = 0; i < BLISS_N; i++) {
        positive += g[i] / 2;
        if (positive > most_twos || BLISS_TWOS - positive > most_twos)
            return 0;
    }
    return 1;
}

/* out = numerators / denominators with one inversion, by Montgomery's trick. Fails on a zero. */
static uint8_t divide(uint16_t *out, const uint16_t *numerators, const uint16_t *denominators) {
    uint16_t product = 1, inverse = 1;
    for (uint16_t i = 0; i < BLISS_N; i++) {
        out[i] = modmul(product, numerators[i]);
        product = modmul(product, denominators[i]);
    }
    if (product == 0)
        return 0;
    for (uint16_t exponent = RING_Q - 2; exponent; exponent >>= 1) {
        if (exponent & 1)
            inverse = modmul(inverse, product);
        product = modmul(product, product);
    }
    for (uint16_t i = BLISS_N; i--;) {
        out[i] = modmul(out[i], inverse);
        inverse = modmul(inverse, denominators[i]);
    }
    return 1;
}

void bliss_keygen(uint16_t public_key[BLISS_N], uint8_t secret_key[BLISS_SECRET_KEY_BYTES],
                  const uint8_t seed[BLISS_SEED_BYTES]) {
    uint16_t s1[BLISS_N], s2[BLISS_N];
    int8_t *f = (int8_t *)secret_key, *g = f + BLISS_N;
    int16_t *row = (int16_t *)public_key;
    uint8_t block[16];
    random_reader reader = random_start(block);

    generator_restart(seed);
    do {
        draw_sparse(f, &reader);
        draw_sparse(g, &reader);
        transform(s1, f, 0);
        transform(s2, g, 1);
        first_gram_row(row, s1, s2);
#if BLISS_GREEDY
        row[0] = 0;
        memcpy(secret_key + BLISS_GRAM_OFFSET, row, HALF * sizeof *row);
#endif
        /* The greedy signs bound |S c| for every key, so BLISS-B needs no N_kappa. */
    } while ((!BLISS_GREEDY && n_kappa(row) > BLISS_MAX_N_KAPPA) || !fits_bytes(g) ||
             !divide(public_key, s2, s1));
    generator_close();

    /* The negated key comes first, so that any N bytes in a row are a negacyclic rotation. */
    for (uint16_t i = 0; i < BLISS_N; i++) {
        int8_t both = f[i] + 16 * g[i];
        secret_key[i] = 17 * BLISS_KEY_BIAS - both;
        secret_key[BLISS_N + i] = 17 * BLISS_KEY_BIAS + both;
    }
#if BLISS_GREEDY
    memcpy(secret_key + 2 * BLISS_N, secret_key, BLISS_GRAM_OFFSET - 2 * BLISS_N);
#endif
}
