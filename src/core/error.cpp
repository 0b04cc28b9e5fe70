// Turns a format and its facts into a message.
#include "core/error.h"

#include <charconv>
#include <utility>

namespace glass {

Error::Error(ErrorKind kind, std::string cause)
    : kind_(kind), cause_(std::move(cause)), message_(cause_) {}

void Error::blame(std::string_view op) { message_ = std::string(op) + ": " + cause_; }

void Error::add_note(std::string_view note) {
  const std::string line = "\n  " + std::string(note);
  cause_ += line;
  message_ += line;
}

std::string to_string(IntList values) {
  std::string text = "[";
  for (int64_t i = 0; i < values.size(); ++i) {
    if (i > 0) text += ", ";
    text += std::to_string(values[i]);
  }
  return text + "]";
}

std::string to_string(double value) {
  char digits[32];
  return {digits, std::to_chars(digits, digits + sizeof digits, value).ptr};
}

std::string format_facts(const char* format, Span<Fact> facts) {
  std::string message;
  std::string_view rest = format;
  for (const Fact& fact : facts) {
    const size_t slot = rest.find("{}");
    if (slot == std::string_view::npos) break;
    message += rest.substr(0, slot);
    message += fact.text();
    rest.remove_prefix(slot + 2);
  }
  return message += rest;
}

void throw_error(ErrorKind kind, const char* format, Span<Fact> facts) {
  throw Error(kind, format_facts(format, facts));
}

}  // namespace glass
