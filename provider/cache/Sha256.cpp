#include "provider/cache/Sha256.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <format>

#ifdef __x86_64__
#include <cpuid.h>
#include <immintrin.h>
#endif

namespace oc::provider {

using State = std::array<uint32_t, 8>;
constexpr size_t blockBytes = 64;

/// The first 32 bits after the point in a root of each of the first primes.
template <size_t Count>
static std::array<uint32_t, Count> rootsOfPrimes(double (*root)(double)) {
  std::array<uint32_t, Count> words{};
  for (size_t found = 0, number = 2; found < Count; ++number) {
    size_t divisor = 2;
    while (number % divisor != 0)
      ++divisor;
    if (divisor == number)
      words[found++] = uint32_t(uint64_t(std::ldexp(root(double(number)), 32)));
  }
  return words;
}

static const State initialState = rootsOfPrimes<8>(std::sqrt);
static const auto roundConstants = rootsOfPrimes<64>(std::cbrt);

static void compressPortably(State &state, const char *block) {
  using std::rotr;
  uint32_t words[64];
  std::memcpy(words, block, blockBytes);
  for (int i = 0; i < 16; ++i)
    words[i] = __builtin_bswap32(words[i]);
  for (int i = 16; i < 64; ++i) {
    uint32_t far = words[i - 15], near = words[i - 2];
    words[i] = words[i - 16] + (rotr(far, 7) ^ rotr(far, 18) ^ far >> 3) +
               words[i - 7] + (rotr(near, 17) ^ rotr(near, 19) ^ near >> 10);
  }
  State next = state;
  for (int i = 0; i < 64; ++i) {
    auto [a, b, c, d, e, f, g, h] = next;
    uint32_t first = h + (rotr(e, 6) ^ rotr(e, 11) ^ rotr(e, 25)) +
                     ((e & f) ^ (~e & g)) + roundConstants[i] + words[i];
    uint32_t second = (rotr(a, 2) ^ rotr(a, 13) ^ rotr(a, 22)) +
                      ((a & b) ^ (a & c) ^ (b & c));
    next = {first + second, a, b, c, d + first, e, f, g};
  }
  std::ranges::transform(state, next, state.begin(), std::plus());
}

#ifdef __x86_64__
static bool hasShaExtensions() {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  return __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && (ebx & bit_SHA);
}

/// Every session hashes its weights, and this is several times as fast.
[[gnu::target("sha,ssse3")]] static void
compressWithExtensions(State &state, const char *block) {
  auto load = [](const void *from) {
    return _mm_loadu_si128(static_cast<const __m128i *>(from));
  };
  const __m128i bigEndian =
      _mm_set_epi64x(0x0c0d0e0f08090a0b, 0x0405060700010203);
  auto &[a, b, c, d, e, f, g, h] = state;
  __m128i abef = _mm_set_epi32(a, b, e, f), cdgh = _mm_set_epi32(c, d, g, h);
  __m128i words[16];
#pragma GCC unroll 16
  for (int i = 0; i < 16; ++i) {
    if (i < 4) {
      words[i] = _mm_shuffle_epi8(load(block + 16 * i), bigEndian);
    } else {
      __m128i sum =
          _mm_add_epi32(_mm_sha256msg1_epu32(words[i - 4], words[i - 3]),
                        _mm_alignr_epi8(words[i - 1], words[i - 2], 4));
      words[i] = _mm_sha256msg2_epu32(sum, words[i - 1]);
    }
    // Two rounds make the old A, B, E and F the new C, D, G and H.
    __m128i terms = _mm_add_epi32(words[i], load(&roundConstants[4 * i]));
    cdgh = _mm_sha256rnds2_epu32(cdgh, abef, terms);
    abef = _mm_sha256rnds2_epu32(abef, cdgh, _mm_srli_si128(terms, 8));
  }
  auto feba = std::bit_cast<std::array<uint32_t, 4>>(abef),
       hgdc = std::bit_cast<std::array<uint32_t, 4>>(cdgh);
  state = {a + feba[3], b + feba[2], c + hgdc[3], d + hgdc[2],
           e + feba[1], f + feba[0], g + hgdc[1], h + hgdc[0]};
}
#endif

Sha256::Sha256(bool usesExtensions)
    : state(initialState), compress(compressPortably) {
#ifdef __x86_64__
  static const bool hasExtensions = hasShaExtensions();
  if (usesExtensions && hasExtensions)
    compress = compressWithExtensions;
#endif
}

void Sha256::add(std::string_view bytes) {
  length += bytes.size();
  while (!bytes.empty()) {
    std::string_view piece = bytes.substr(0, blockBytes - pending.size());
    bytes.remove_prefix(piece.size());
    if (piece.size() == blockBytes) {
      compress(state, piece.data());
    } else if (pending.append(piece).size() == blockBytes) {
      compress(state, pending.data());
      pending.clear();
    }
  }
}

std::string Sha256::finish() {
  uint64_t bits = __builtin_bswap64(8 * length);
  add("\x80");
  add(std::string(-(length + sizeof bits) % blockBytes, '\0'));
  add({reinterpret_cast<const char *>(&bits), sizeof bits});
  std::string digest;
  for (uint32_t word : state)
    digest += std::format("{:08x}", word);
  return digest;
}

std::string Sha256::of(std::string_view bytes) {
  Sha256 hash;
  hash.add(bytes);
  return hash.finish();
}

bool Sha256::isDigest(std::string_view text) {
  return text.size() == 2 * sizeof(State) &&
         text.find_first_not_of("0123456789abcdef") == text.npos;
}

} // namespace oc::provider
