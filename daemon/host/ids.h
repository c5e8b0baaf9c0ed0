#pragma once

#include <cstdint>

namespace rooflined {

// The kernel's number for a hardware thread.
enum class CpuId : std::uint32_t {};

// The kernel's physical package id.
enum class SocketId : std::uint32_t {};

// A memory channel within its socket. On AMD it is the UMC's bit in the active mask.
enum class ChannelId : std::uint32_t {};

constexpr std::uint32_t Number(CpuId id) { return static_cast<std::uint32_t>(id); }
constexpr std::uint32_t Number(SocketId id) { return static_cast<std::uint32_t>(id); }
constexpr std::uint32_t Number(ChannelId id) { return static_cast<std::uint32_t>(id); }

}  // namespace rooflined
