// Where a tensor's elements are.
#pragma once

#include <cstdint>
#include <string>

namespace glass {

// A meta tensor has sizes, strides and a dtype, but no elements: ops run only their shape rules.
enum class Device : uint8_t { Cpu, Meta };

inline std::string to_string(Device device) { return device == Device::Cpu ? "cpu" : "meta"; }

}  // namespace glass
