#pragma once

#include <fstream>
#include <string>

/// Unlike getrusage's figure, this starts afresh at exec, and so leaves out the parent's memory.
inline double peak_rss_mb() {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("VmHWM:")) return std::stod(line.substr(6)) / 1024;
  }
  return 0;
}
