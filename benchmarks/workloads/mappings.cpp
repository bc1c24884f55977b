// The cost of the mapping table when it is large: many entries, or many attached pointers.
#include "bench.h"

using namespace bench;

constexpr long kBlockLength = 8; // Doubles in each separately mapped block.

static void enter(double *block) {
#pragma omp target enter data map(to : block[0 : kBlockLength])
}

static void leave(double *block) {
#pragma omp target exit data map(from : block[0 : kBlockLength])
}

// Heap blocks in random order. Block i holds the value i.
static std::vector<double *> newBlocks(long count) {
  std::vector<double *> blocks(count);
  for (long i : shuffledIndices(count))
    blocks[i] = newArray(kBlockLength, double(i));
  return blocks;
}

static void enterExit(long live) {
  std::vector<double *> blocks = newBlocks(live + live / 2);
  long count = long(blocks.size()), oldest = 0, next = live;
  std::for_each_n(blocks.begin(), live, enter);
  measure(1, [&] {
    enter(blocks[next]);
    leave(blocks[oldest]);
    next = next + 1 == count ? 0 : next + 1;
    oldest = oldest + 1 == count ? 0 : oldest + 1;
  });
  for (long i = 0; i < count; i += 97) {
    CHECK_EQ(blocks[i][kBlockLength - 1], i);
    CHECK_EQ(isPresent(blocks[i]), (i - oldest + count) % count < live);
  }
}

static void lookup(long live) {
  std::vector<double *> blocks = newBlocks(live);
  std::for_each(blocks.begin(), blocks.end(), enter);
  std::shuffle(blocks.begin(), blocks.end(), std::mt19937(2));
  int device = omp_get_default_device();
  long next = 0, found = 0;
  long calls = measure(1, [&] {
    found += omp_target_is_present(blocks[next] + next % kBlockLength, device);
    next = next + 1 == live ? 0 : next + 1;
  });
  CHECK_EQ(found, calls);
}

static void mappingBytes(long live) {
  std::vector<double *> blocks = newBlocks(live);
  long before = residentBytes();
  std::for_each(blocks.begin(), blocks.end(), enter);
  report(double(residentBytes() - before) / double(live) - kBlockLength * sizeof(double));
  CHECK_TRUE(std::all_of(blocks.begin(), blocks.end(), isPresent));
}

struct Particle {
  double mass;
  long count;
  double *history;
};
#pragma omp declare mapper(deep : Particle p) map(p, p.history[0 : p.count])

static Particle *newParticles(long count) {
  Particle *particles = newArray<Particle>(count);
  for (long i = 0; i < count; i++)
    particles[i] = {1.0, 4, newArray(4, 0.0)};
  return particles;
}

static void recordMassesDeep(Particle *particles, long count) {
#pragma omp target map(mapper(deep), tofrom : particles[0 : count])
  for (long i = 0; i < count; i++)
    particles[i].history[3] += particles[i].mass;
}

static void mapper(long count) {
  Particle *particles = newParticles(count);
  long calls = measure(count, [=] { recordMassesDeep(particles, count); });
  for (long i = 0; i < count; i++)
    CHECK_EQ(particles[i].history[3], calls);
  Particle *copies = newParticles(count);
  measureFloor(count, [=] {
    for (auto [to, from] : {std::pair(copies, particles), std::pair(particles, copies)})
      for (long i = 0; i < count; i++) {
        copy(&to[i], &from[i], offsetof(Particle, history));
        copy(to[i].history, from[i].history, 4 * sizeof(double));
      }
  });
}

static void updateOne(Particle *particles, long i) {
#pragma omp target update to(particles[i : 1])
}

static void attachedUpdate(long count) {
  Particle *particles = newParticles(count);
#pragma omp target enter data map(to : particles[0 : count])
  for (long i = 0; i < count; i++) {
#pragma omp target enter data map(to : particles[i].history[0 : 4])
  }
  std::vector<long> order = shuffledIndices(count);
  long next = 0;
  measure(1, [&] {
    particles[order[next]].mass++;
    updateOne(particles, order[next]);
    next = next + 1 == count ? 0 : next + 1;
  });
#pragma omp target
  for (long i = 0; i < count; i++)
    particles[i].history[0] = particles[i].mass;
  for (long i = 0; i < count; i++) {
    double *history = particles[i].history;
    CHECK_EQ(history[0], 0);
#pragma omp target update from(history[0 : 1])
    CHECK_EQ(history[0], particles[i].mass);
  }
  Particle scratch;
  measureFloor(1, [&] { copy(&scratch, particles, sizeof scratch); });
}

int main(int argc, char **argv) {
  REQUIRE_DEVICE();
  return run(argc, argv,
             {{"enter-exit", enterExit},
              {"lookup", lookup},
              {"mapping-bytes", mappingBytes},
              {"mapper", mapper},
              {"attached-update", attachedUpdate}});
}
