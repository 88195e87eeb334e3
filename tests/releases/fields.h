#pragma once

#include <gtest/gtest.h>

#include <type_traits>

// A program that leaves out a later release's fields, or uses what it deprecates, still works.
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

/// EXPECT_FIELDS(Point, (x, 1.0), (y, 2.0)) builds Point{1.0, 2.0} and Point{.x = 1.0, .y = 2.0},
/// and reads each field back into the type of its value. Neighbours need different values.
#define EXPECT_FIELDS(Type, ...)                                \
  do {                                                          \
    const Type by_position{FOR_EACH(FIELD_VALUE, __VA_ARGS__)}; \
    const Type by_name{FOR_EACH(FIELD_NAMED, __VA_ARGS__)};     \
    FOR_EACH(FIELD_CHECK, __VA_ARGS__)                          \
  } while (false)

#define FIELD_VALUE(name, ...) __VA_ARGS__,
#define FIELD_NAMED(name, ...) .name = __VA_ARGS__,
#define FIELD_CHECK(name, ...) \
  ::suitei::test::expect_field<decltype(__VA_ARGS__)>(#name, by_position.name, by_name.name);

// Applies `macro` to each of up to 32 bracketed lists.
#define FOR_EACH(macro, ...) RESCAN_8(RESCAN_8(RESCAN_8(RESCAN_8(FOR_FIRST(macro, __VA_ARGS__)))))
#define FOR_FIRST(macro, first, ...) macro first __VA_OPT__(FOR_REST LATER(macro, __VA_ARGS__))
#define FOR_REST() FOR_FIRST
#define LATER ()
#define RESCAN_8(...) RESCAN_2(RESCAN_2(RESCAN_2(__VA_ARGS__)))
#define RESCAN_2(...) RESCAN_1(RESCAN_1(__VA_ARGS__))
#define RESCAN_1(...) __VA_ARGS__

namespace suitei::test {

template <class T>
void expect_field(const char* name, const T& by_position, const T& by_name) {
  if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
    EXPECT_TRUE(by_position == by_name) << name << " has moved";
  } else if constexpr (requires { by_name.has_value(); }) {
    ASSERT_EQ(by_position.has_value(), by_name.has_value()) << name << " has moved";
    if (by_name) expect_field(name, *by_position, *by_name);
  } else if constexpr (requires {
                         by_name.size();
                         by_name[0];
                       }) {
    ASSERT_EQ(by_position.size(), by_name.size()) << name << " has moved";
    if (!by_name.empty()) expect_field(name, by_position[0], by_name[0]);
  }
}

}  // namespace suitei::test
