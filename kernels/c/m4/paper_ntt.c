/* The NTT of de Clercq et al. (2015), algorithm 4. The two operands of a butterfly share a word,
 * and each layer leaves its results paired for the next.
 *
 * Its output is interleaved: entries 2k and 2k + 1 are values k and k + n/2 of the transform in
 * natural order. The paper prints no inverse; this one runs the layers backwards. */
#include "paper.h"

#define LAYERS (RING_N == 256 ? 8 : 9)
#define WORDS (RING_N / 2)

/* Layer k has 2^k twiddles: the odd powers of entry k + 1, whose square is entry k. */
extern const uint16_t layer_roots[LAYERS + 1], inverse_layer_roots[LAYERS + 1];

static __attribute__((noinline)) void bit_reverse(poly *a) {
    for (uint32_t i = 0; i < RING_N; i++) {
        uint32_t j = __builtin_bitreverse32(i) >> (32 - LAYERS);
        if (i < j) {
            uint16_t moved = a->coefficients[i];
            a->coefficients[i] = a->coefficients[j];
            a->coefficients[j] = moved;
        }
    }
}

typedef struct {
    uint32_t first, second;
} results;

INLINE results butterfly(uint32_t operands, uint32_t twiddle) {
    uint32_t product = mod_q(twiddle * high(operands));
    return (results){add_mod_q(low(operands), product), subtract_mod_q(low(operands), product)};
}

INLINE uint32_t inverse_butterfly(uint32_t first, uint32_t second, uint32_t twiddle) {
    return join(add_mod_q(first, second), mod_q(twiddle * (first + RING_Q - second)));
}

/* Transforms `count` neighbouring polynomials in the same loops, as III-D does with three. */
INLINE void transform(poly *a, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        bit_reverse(&a[i]);
    pair *words = pairs(a);
    for (uint32_t layer = 0, span = 1; span < WORDS; layer++, span *= 2) {
        uint32_t twiddle = layer_roots[layer + 1];
        for (uint32_t j = 0; j < span; j++) {
            for (pair *near = words + j; near < words + WORDS; near += 2 * span) {
#pragma unroll
                for (uint32_t i = 0; i < count * WORDS; i += WORDS) {
                    results x = butterfly(near[i], twiddle), y = butterfly(near[i + span], twiddle);
                    near[i] = join(x.first, y.first);
                    near[i + span] = join(x.second, y.second);
                }
            }
            twiddle = mod_q(twiddle * layer_roots[layer]);
        }
    }
    uint32_t twiddle = layer_roots[LAYERS];
#pragma nounroll
    for (pair *word = words; word < words + WORDS; word++) {
#pragma unroll
        for (uint32_t i = 0; i < count * WORDS; i += WORDS) {
            results x = butterfly(word[i], twiddle);
            word[i] = join(x.first, x.second);
        }
        twiddle = mod_q(twiddle * layer_roots[LAYERS - 1]);
    }
}

void ntt_forward(poly *a) { transform(a, 1); }

void ntt_forward_three(poly a[3]) { transform(a, 3); }

void ntt_inverse(poly *a) {
    pair *words = pairs(a);
    uint32_t twiddle = inverse_layer_roots[LAYERS];
    for (uint32_t j = 0; j < WORDS; j++) {
        words[j] = inverse_butterfly(low(words[j]), high(words[j]), twiddle);
        twiddle = mod_q(twiddle * inverse_layer_roots[LAYERS - 1]);
    }
    for (uint32_t layer = LAYERS - 2, span = WORDS / 2; span; layer--, span /= 2) {
        twiddle = inverse_layer_roots[layer + 1];
        for (uint32_t j = 0; j < span; j++) {
            for (pair *near = words + j; near < words + WORDS; near += 2 * span) {
                uint32_t firsts = near[0], seconds = near[span];
                near[0] = inverse_butterfly(low(firsts), low(seconds), twiddle);
                near[span] = inverse_butterfly(high(firsts), high(seconds), twiddle);
            }
            twiddle = mod_q(twiddle * inverse_layer_roots[layer]);
        }
    }
    bit_reverse(a);
    for (uint32_t j = 0; j < WORDS; j++)
        words[j] = multiply_add(words[j], join(N_INVERSE, N_INVERSE), 0);
}

void ntt_multiply(poly *a, poly *b) {
    ntt_forward(a);
    ntt_forward(b);
    for (uint32_t j = 0; j < WORDS; j++)
        pairs(a)[j] = multiply_add(pairs(a)[j], pairs(b)[j], 0);
    ntt_inverse(a);
}
