// The cache of one repository, as Python's client lays it out:
//   blobs/HASH              the contents
//   snapshots/COMMIT/FILE   a link to a blob
//   refs/REVISION           the commit

#include "io/hub.hpp"

#include <strings.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "core/fail.hpp"
#include "core/hook.hpp"
#include "core/host.hpp"
#include "core/log.hpp"
#include "io/digest.hpp"
#include "io/file.hpp"
#include "io/http.hpp"
#include "io/own_files.hpp"
#include "io/text.hpp"

namespace lockstep::io {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t sha1_digits = 40;
constexpr std::size_t sha256_digits = 64;

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// A setting that names a folder, with a leading "~" expanded as Python's client expands it.
fs::path folder_setting(const char* name) {
  const std::string value = setting(name);
  return value == "~" || value.starts_with("~/") ? setting("HOME") + value.substr(1) : value;
}

/// Empty if there is none.
fs::path hub_home() {
  if (fs::path home = folder_setting("HF_HOME"); !home.empty()) return home;
  if (const fs::path caches = folder_setting("XDG_CACHE_HOME"); !caches.empty()) {
    return caches / "huggingface";
  }
  const fs::path home = setting("HOME");
  return home.empty() ? home : home / ".cache/huggingface";
}

fs::path cache_root() {
  if (fs::path cache = folder_setting("HF_HUB_CACHE"); !cache.empty()) return cache;
  if (const fs::path home = hub_home(); !home.empty()) return home / "hub";
  fail(ErrorKind::unavailable, "there is no folder for downloads, as HOME is not set.",
       Hint("Set HF_HOME to a folder."));
}

/// HF_TOKEN, or else the one that Python's client keeps after a login.
std::string token() {
  fs::path file = folder_setting("HF_TOKEN_PATH");
  if (file.empty() && !hub_home().empty()) file = hub_home() / "token";
  std::string text = setting("HF_TOKEN");
  if (text.empty()) text = head_of(file);
  text = std::string(trim(text));
  if (std::ranges::any_of(text, [](char c) { return c <= ' ' || c > '~'; })) {
    fail("the token for the hub holds spaces or other stray characters.",
         Hint("Set HF_TOKEN to the token alone."));
  }
  return text;
}

bool offline() {
  const std::string value = setting("HF_HUB_OFFLINE");
  return std::ranges::any_of(std::initializer_list<const char*>{"1", "on", "yes", "true"},
                             [&](const char* yes) { return strcasecmp(value.c_str(), yes) == 0; });
}

HttpRequest request_for(const std::string& repository, const std::string& revision,
                        const std::string& file) {
  std::string in_url;
  for (const char c : revision) in_url += c == '/' ? "%2F" : std::string(1, c);
  std::string endpoint = setting("HF_ENDPOINT");
  while (endpoint.ends_with('/')) endpoint.pop_back();
  if (endpoint.empty()) endpoint = "https://huggingface.co";
  HttpRequest request{.url = fmt::format("{}/{}/resolve/{}/{}", endpoint, repository, in_url, file),
                      .token = token()};
  request.certificate_file = setting("CURL_CA_BUNDLE");
  if (request.certificate_file.empty()) request.certificate_file = setting("SSL_CERT_FILE");
  if (const auto host = Hook<FindHostFiles>::instance().get();
      host && request.certificate_file.empty()) {
    request.certificate_file = (*host)().certificates;
  }
  const long seconds = std::strtol(setting("HF_HUB_DOWNLOAD_TIMEOUT").c_str(), nullptr, 10);
  if (seconds > 0) request.stall_seconds = std::min(seconds, 86'400L);
  return request;
}

/// Whether a name is safe both in a URL and as a path below the cache.
bool is_plain_path(const std::string& name) {
  const auto is_plain = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
           std::string_view("-_./").find(c) != std::string_view::npos;
  };
  const std::string enclosed = "/" + name + "/";
  return std::ranges::all_of(name, is_plain) && enclosed.find("//") == std::string::npos &&
         enclosed.find("/./") == std::string::npos && enclosed.find("/../") == std::string::npos;
}

bool is_hex(const std::string& text, std::size_t digits) {
  return text.size() == digits && text.find_first_not_of("0123456789abcdef") == std::string::npos;
}

bool is_blob_name(const std::string& name) {
  return is_hex(name, sha256_digits) || is_hex(name, sha1_digits);
}

/// A large file is named by its SHA-256, and a small one by git's SHA-1 of its size and contents.
Digest digest_for(const std::string& blob_name, long long size) {
  if (blob_name.size() == sha256_digits) return Digest(Digest::Kind::sha256);
  Digest digest(Digest::Kind::sha1);
  digest.add(fmt::format("blob {}", size) + '\0');
  return digest;
}

/// Where links cannot be made, a snapshot is a plain copy, with no hash to hold it to.
bool is_intact(const fs::path& snapshot) {
  std::error_code not_a_link;
  const std::string blob_name = fs::read_symlink(snapshot, not_a_link).filename().string();
  if (!is_blob_name(blob_name)) return true;
  InputFile file(snapshot);
  Digest digest = digest_for(blob_name, file.size());
  std::string piece(1 << 18, '\0');
  while (const std::size_t got = file.read_next(piece)) digest.add({piece.data(), got});
  return digest.finish() == blob_name;
}

/// The commit that the cache has for a revision, or an empty string.
std::string known_commit(const fs::path& cache, const std::string& revision) {
  const std::string commit =
      is_hex(revision, sha1_digits) ? revision : head_of(cache / "refs" / revision, sha1_digits);
  return is_hex(commit, sha1_digits) ? commit : "";
}

void check_cache_write(const std::error_code& code, const fs::path& path) {
  if (!code) return;
  fail("cannot write {}: {}.", Subject(path.string()), OsError(code),
       Hint("Set HF_HOME to a folder that you may write to."));
}

void make_folder(const fs::path& folder) {
  std::error_code code;
  fs::create_directories(folder, code);
  check_cache_write(code, folder);
}

void check_status(int status) {
  if (status == 200) return;
  // The hub answers 401 for a repository that does not exist.
  if (status == 401 || status == 403 || status == 404) {
    fail(ErrorKind::not_found, "the server has no such public file (HTTP {}).", status,
         Hint("Check the repository's name. For a private or gated one, set HF_TOKEN."));
  }
  fail(ErrorKind::network, "the server answered with HTTP {}.", status, Hint("Try again later."));
}

/// What the server says of a file before it is fetched.
struct FileMetadata {
  std::string commit;
  std::string blob_name;
  long long size = -1;
};

/// From an answer to HEAD, as some mirrors send the checksum with nothing else. The hub itself
/// answers with a redirect to a store, whose own status and headers are then of no account.
FileMetadata metadata_in(const HttpResponse& response) {
  const std::string size = response.header("X-Linked-Size");
  if (size.empty()) check_status(response.status);
  std::string tag = response.header("X-Linked-Etag");
  if (tag.empty()) tag = response.header("ETag");
  if (tag.starts_with("W/")) tag.erase(0, 2);
  std::erase(tag, '"');
  FileMetadata metadata{
      response.header("X-Repo-Commit"), tag,
      size.empty() ? response.body_size : std::strtoll(size.c_str(), nullptr, 10)};
  if (!is_hex(metadata.commit, sha1_digits) || !is_blob_name(metadata.blob_name) ||
      metadata.size < 0) {
    fail(ErrorKind::network, "the server did not give the file's commit, checksum and size.",
         Hint("Check that HF_ENDPOINT and any proxy lead to a Hugging Face hub."));
  }
  return metadata;
}

/// Fetches a file into `blobs`, where it appears only if it is all that was promised.
void fetch_blob(const HttpRequest& request, const FileMetadata& metadata, const fs::path& blobs) {
  make_folder(blobs);
  OutputFile blob(blobs / metadata.blob_name);
  Digest digest = digest_for(metadata.blob_name, metadata.size);
  long long received = 0;
  const auto take = [&](std::string_view piece) {
    received += std::ssize(piece);
    if (received > metadata.size) {
      fail(ErrorKind::network, "more came than the {} bytes that were announced.",
           with_commas(metadata.size));
    }
    blob.append(piece);
    digest.add(piece);
  };
  log_info("Downloading {} ({:.1f} MB)", request.url, metadata.size / 1e6);
  check_status(http_get(request, take).status);
  if (received != metadata.size) {
    fail(ErrorKind::network, "only {} of {} bytes came.", with_commas(received),
         with_commas(metadata.size));
  }
  if (digest.finish() != metadata.blob_name) {
    fail(ErrorKind::network, "what came does not match its checksum.");
  }
  blob.commit();
}

fs::path record_snapshot(const fs::path& cache, const std::string& file,
                         const FileMetadata& metadata) {
  const fs::path blob = cache / "blobs" / metadata.blob_name;
  fs::path snapshot = cache / "snapshots" / metadata.commit / file;
  make_folder(snapshot.parent_path());
  const fs::path temporary = temporary_beside(snapshot);
  std::error_code code;
  fs::create_symlink(blob.lexically_relative(snapshot.parent_path()), temporary, code);
  // On a file system without links, the blob itself becomes the snapshot.
  fs::rename(code ? blob : temporary, snapshot, code);
  check_cache_write(code, snapshot);
  return snapshot;
}

}  // namespace

fs::path hub_file(const std::string& name, const std::string& file) {
  const std::size_t at = name.find('@');
  const std::string repository = name.substr(0, at);
  const std::string revision = at == std::string::npos ? "main" : name.substr(at + 1);
  if (!is_plain_path(repository) || std::ranges::count(repository, '/') != 1 ||
      !is_plain_path(revision)) {
    fail("\"{}\" is not the name of a Hugging Face repository.", name,
         Hint("A name looks like timm/resnet18.a1_in1k, and may end in @ and a revision."));
  }
  if (!is_plain_path(file)) fail("\"{}\" is not the name of a file in a repository.", file);
  std::string folder = "models--" + repository;
  const fs::path cache = cache_root() / folder.replace(folder.find('/'), 1, "--");

  const std::string commit = known_commit(cache, revision);
  fs::path snapshot = cache / "snapshots" / commit / file;
  std::error_code ignored;
  const bool cached = !commit.empty() && fs::is_regular_file(snapshot, ignored);
  if (cached && is_intact(snapshot)) return snapshot;
  if (offline()) {
    fail(ErrorKind::unavailable, "{} of {} is {} {}, and HF_HUB_OFFLINE forbids a download.", file,
         name, cached ? "damaged in the cache" : "not in the cache", cache.string(),
         Hint("Unset HF_HUB_OFFLINE, or give the path of a copy."));
  }
  // The revision may have moved on since the cache's other files came. They stay one model.
  HttpRequest request = request_for(repository, commit.empty() ? revision : commit, file);
  try {
    HttpResponse response = http_head(request);
    // Some mirrors know a file by its branch alone.
    if (response.status == 404 && !commit.empty() && commit != revision) {
      request = request_for(repository, revision, file);
      response = http_head(request);
    }
    const FileMetadata metadata = metadata_in(response);
    if (!commit.empty() && metadata.commit != commit) {
      fail(ErrorKind::not_found, "the commit {}, which the cache has, lacks it.", commit,
           Hint("For the newest files, remove {}.", cache.string()));
    }
    fetch_blob(request, metadata, cache / "blobs");
    snapshot = record_snapshot(cache, file, metadata);
    if (commit.empty()) {
      make_folder((cache / "refs" / revision).parent_path());
      write_file(cache / "refs" / revision, metadata.commit);
    }
    return snapshot;
  } catch (const Error& error) {
    const char* usual = "Check the network and try again, or give the path of a copy.";
    fail_from(error, "{}cannot download {}: {}",
              cached ? "the cached copy is damaged, and Lockstep " : "", Subject(request.url),
              error.problem(), Hint("{}", error.hint().empty() ? usual : error.hint()));
  }
}

}  // namespace lockstep::io
