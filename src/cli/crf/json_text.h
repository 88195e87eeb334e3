#pragma once

#include <cstddef>
#include <string>
#include <string_view>

/// JSON written straight into a string, where a tree of it would cost more than the tagging.
namespace suitei::cli {

/// As io::to_text() writes them.
void append_json(std::string& out, std::string_view text);
void append_json(std::string& out, double number);
void append_json(std::string& out, std::size_t count);

/// The items of an array, or the members of an object, without the brackets.
class JsonItems {
 public:
  /// Starts an item, to which the caller appends.
  [[nodiscard]] std::string& next() { return text_.empty() ? text_ : text_ += ','; }

  template <class Value>
  JsonItems& add(const Value& value) {
    append_json(next(), value);
    return *this;
  }
  /// `key` needs no escapes.
  template <class Value>
  JsonItems& set(std::string_view key, const Value& value) {
    append_json(start(key), value);
    return *this;
  }
  JsonItems& set_array(std::string_view key, const JsonItems& items) {
    return wrap(start(key), '[', items);
  }
  JsonItems& set_object(std::string_view key, const JsonItems& members) {
    return wrap(start(key), '{', members);
  }
  JsonItems& add_array(const JsonItems& items) { return wrap(next(), '[', items); }
  JsonItems& add_object(const JsonItems& members) { return wrap(next(), '{', members); }

  [[nodiscard]] bool empty() const { return text_.empty(); }
  [[nodiscard]] std::string as_object() const { return '{' + text_ + '}'; }

 private:
  std::string& start(std::string_view key) { return (next() += '"').append(key).append("\":"); }
  JsonItems& wrap(std::string& out, char bracket, const JsonItems& inner) {
    (out += bracket).append(inner.text_) += bracket == '[' ? ']' : '}';
    return *this;
  }

  std::string text_;
};

}  // namespace suitei::cli
