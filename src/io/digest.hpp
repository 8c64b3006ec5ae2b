#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace lockstep::io {

/// A cryptographic hash of bytes that come in pieces.
class Digest {
 public:
  enum class Kind : std::uint8_t { sha1, sha256 };
  explicit Digest(Kind kind);

  void add(std::string_view piece);
  /// The hash in lower-case hexadecimal. Nothing may be added afterwards.
  std::string finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

}  // namespace lockstep::io
