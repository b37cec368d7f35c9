#include <random>

#include "core/config/json.hpp"
#include "core/config/path.hpp"
#include "core/config/resolve.hpp"
#include "documents.hpp"

namespace sortie::config {
namespace {

constexpr const char* maps_in_lists_in_maps =
    "{a: {a: {a: 1, b: x}, b: [{a: 2}, [{b: 3}]]}, b: {a: [], b: {a: {}}}, c: 4}";

Value frozen(std::string text) {
  Value value = parsed(std::move(text));
  value.freeze();
  return value;
}

/// The same seed makes the same change to equal values.
void change_somewhere(Value& root, std::mt19937::result_type seed) {
  std::mt19937 random(seed);
  Value* at = &root;
  while (at->size() > 0 && random() % 3 != 0) {
    const auto index = random() % at->size();
    at = at->is_list() ? &at->mutable_items()[index] : &at->value_at(index);
  }
  const std::string key(1, static_cast<char>('a' + (random() % 3)));
  const auto action = random() % 5;
  if (action == 0) at->erase(key);
  if (action == 1) at->set(key, seed);
  if (action == 2) at->set(key, Value(root["a"]));
  if (action == 3) at->push(seed);
  if (action == 4) at->take_entries();
}

TEST(AFrozenValue, ChangesAsAnyOtherDoesAndLeavesItsCopiesAlone) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    std::mt19937 random(seed);
    std::vector<Value> plain{parsed(maps_in_lists_in_maps)};
    std::vector<Value> shared{frozen(maps_in_lists_in_maps)};
    for (int step = 0; step < 12; ++step) {
      const auto from = random() % plain.size();
      plain.push_back(plain[from]);
      shared.push_back(shared[from]);
      const auto changed = random() % plain.size();
      const auto change = random();
      change_somewhere(plain[changed], change);
      change_somewhere(shared[changed], change);
      if (random() % 2 == 0) shared[changed].freeze();
    }
    EXPECT_EQ(to_json(shared), to_json(plain)) << "seed " << seed;
  }
}

TEST(AFrozenValue, SharesAllButTheWayToAChange) {
  const Value original = frozen(maps_in_lists_in_maps);
  Value copy = original;

  Value& changed = copy.slot("a").slot("a");
  const Value earlier = copy;
  changed.set("b", "y");

  EXPECT_EQ(&copy["b"].entries(), &original["b"].entries());
  EXPECT_EQ(&lookup(copy, "a.b[0]").entries(), &lookup(original, "a.b[0]").entries());
  EXPECT_EQ(lookup(copy, "a.a.b").text(), "y");
  EXPECT_EQ(earlier, original);
}

TEST(AFrozenValue, KeepsWhatWasReadFromItBeforeAChange) {
  Value value = frozen(maps_in_lists_in_maps);
  const Value& before = lookup(value, "a.a.b");

  value.slot("a").erase("a");

  EXPECT_EQ(before.text(), "x");
}

TEST(AFrozenValue, SharesItsPartsWithoutReferencesWithItsResolvedForm) {
  const Value written = frozen("{plain: {a: 1}, other: {list: [{b: '${plain.a}'}]}}");
  Findings findings;

  const Value resolved = resolve(written, findings);

  EXPECT_EQ(to_json(resolved), R"({"plain":{"a":1},"other":{"list":[{"b":1}]}})");
  EXPECT_EQ(&resolved["plain"].entries(), &written["plain"].entries());
}

}  // namespace
}  // namespace sortie::config
