#include "frontend/text/Dfa.h"

#include "llvm/ADT/SetVector.h"

#include <map>

namespace oc::frontend {

/// A list of words needs a row for each state of its NFA, and other ordinary
/// patterns need far fewer than the spare ones.
constexpr size_t spareDfaRows = 2048, dfaRowsPerState = 2;
/// These keep the table within 8 MiB, and the work within a tenth of a second.
constexpr size_t mostDfaEntries = 1 << 21, mostDfaWork = 1 << 23;

namespace {

class DfaBuilder {
public:
  DfaBuilder(const Nfa &nfa, ArrayRef<Bounds> sets, ArrayRef<uint32_t> sides)
      : nfa(nfa), sets(sets), sides(sides),
        differentSides(sides.begin(), sides.end()),
        mostRows(std::min(spareDfaRows + dfaRowsPerState * nfa.states.size(),
                          mostDfaEntries / sides.size())),
        visits(nfa.states.size()) {}

  Dfa build() {
    Dfa dfa{Words(OC_DFA_FIRST_ROW)};
    for (uint32_t side = 0; side < OC_SIDES; ++side)
      dfa.starts[side] = rowOf(
          {differentSides.contains(side) ? side : sides.back(), {nfa.start}});
    // Filling a row adds those that it leads to.
    for (size_t i = 0; i < subsets.size(); ++i)
      llvm::append_range(dfa.table, fillRow(*subsets[i]));
    return dfa;
  }

private:
  /// The side that a letter was, and the states that it has led to, ascending.
  using Subset = std::pair<uint32_t, std::vector<uint32_t>>;

  uint32_t rowOf(Subset subset) {
    std::vector<uint32_t> &states = subset.second;
    if (states.empty())
      return OC_DFA_DEAD;
    llvm::sort(states);
    states.erase(llvm::unique(states), states.end());
    if (auto known = rows.find(subset); known != rows.end())
      return known->second;
    if (subsets.size() >= mostRows)
      return OC_DFA_MISSING;
    uint32_t row = OC_DFA_FIRST_ROW + subsets.size() * sides.size();
    subsets.push_back(&rows.emplace(std::move(subset), row).first->first);
    return row;
  }

  /// The states that read or match, to which `pending` lead at a place.
  std::vector<uint32_t> close(std::vector<uint32_t> pending, uint32_t place) {
    std::vector<uint32_t> reached;
    for (++closures; !pending.empty(); ++work) {
      uint32_t number = pending.back();
      pending.pop_back();
      if (std::exchange(visits[number], closures) == closures)
        continue;
      const OcNfaState &state = nfa.states[number];
      if (state.places & place)
        pending.insert(pending.end(), {state.next, state.other});
      else if (!state.places)
        reached.push_back(number);
    }
    return reached;
  }

  Words fillRow(const Subset &subset) {
    Words missing(sides.size(), 2 * OC_DFA_MISSING);
    if (work >= mostDfaWork)
      return missing;
    std::vector<std::vector<uint32_t>> successors(sides.size());
    std::array<bool, OC_SIDES> matchesBefore{};
    for (uint32_t side : differentSides)
      for (uint32_t number :
           close(subset.second, oc_place(subset.first, side))) {
        if (number == OC_NFA_MATCH) {
          matchesBefore[side] = true;
          continue;
        }
        const OcNfaState &state = nfa.states[number];
        const Bounds &set = sets[state.set];
        for (size_t i = 0; i < set.size(); i += 2)
          for (uint32_t letter = set[i]; letter < set[i + 1]; ++letter, ++work)
            if (sides[letter] == side)
              successors[letter].push_back(state.next);
        if (work >= mostDfaWork)
          return missing;
      }
    Words row;
    for (auto [side, states] : llvm::zip_equal(sides, successors))
      row.push_back(2 * rowOf({side, std::move(states)}) + matchesBefore[side]);
    return row;
  }

  const Nfa &nfa;
  ArrayRef<Bounds> sets;
  ArrayRef<uint32_t> sides;
  llvm::SmallSetVector<uint32_t, OC_SIDES> differentSides;
  size_t mostRows, work = 0, closures = 0;
  /// For each state of the NFA, the last closure that has reached it.
  std::vector<size_t> visits;
  std::map<Subset, uint32_t> rows;
  /// The keys of `rows`, in the table's order.
  std::vector<const Subset *> subsets;
};

} // namespace

Dfa buildDfa(const Nfa &nfa, ArrayRef<Bounds> sets, ArrayRef<uint32_t> sides) {
  return DfaBuilder(nfa, sets, sides).build();
}

} // namespace oc::frontend
