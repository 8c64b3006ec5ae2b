#include "io/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <fstream>
#include <system_error>
#include <utility>

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "lockstep/files.hpp"

namespace lockstep::io {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_to_read(const fs::path& path, int code) {
  switch (code) {
    case ENOENT:
    case ENOTDIR:
      fail(ErrorKind::not_found, "{}: there is no such file.", Subject(path.string()),
           OsError(code), Hint("Check the path."));
    case EISDIR:
      fail(ErrorKind::io, "{} is a folder.", Subject(path.string()), OsError(code),
           Hint("Name a file."));
    case EACCES:
      fail("cannot read {}: permission denied.", Subject(path.string()), OsError(code),
           Hint("Check the file's owner and mode."));
    default: fail("cannot read {}: {}.", Subject(path.string()), OsError(code));
  }
}

/// Calls `read_some(done)`, which acts as read(2) does, until `count` bytes or the end have come.
template <class ReadSome>
std::size_t read_fully(const fs::path& path, std::size_t count, ReadSome read_some) {
  std::size_t done = 0;
  while (done < count) {
    const ssize_t got = read_some(done);
    if (got == 0) break;
    if (got > 0) {
      done += got;
    } else if (errno != EINTR) {
      fail_to_read(path, errno);
    }
  }
  return done;
}

/// Makes a rename outlast a power cut. Some file systems cannot, which is no reason to fail.
void sync_folder(const fs::path& folder) {
  const int descriptor = open(folder.empty() ? "." : folder.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);
  close(descriptor);
}

}  // namespace

std::string read_file(const fs::path& path) {
  InputFile file(path);
  // The spare byte shows whether the end has come: a pipe does not know its size.
  std::string contents(file.size() + 1, '\0');
  std::size_t done = file.read_next(contents);
  while (done == contents.size()) {
    contents.resize(2 * done);
    done += file.read_next(std::span(contents).subspan(done));
  }
  contents.resize(done);
  return contents;
}

std::string read_head(const fs::path& path, std::size_t count) {
  std::string head(count, '\0');
  head.resize(InputFile(path).read_at(0, head));
  return head;
}

void write_file(const fs::path& path, std::string_view contents) {
  OutputFile file(path);
  file.append(contents);
  file.commit();
}

InputFile::InputFile(fs::path path)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (descriptor_ < 0) fail_to_read(path_, errno);
}

InputFile::~InputFile() { close(descriptor_); }

std::int64_t InputFile::size() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) fail_to_read(path_, errno);
  if (S_ISDIR(status.st_mode)) fail_to_read(path_, EISDIR);
  return status.st_size;
}

std::size_t InputFile::read_at(std::int64_t offset, std::span<char> into) const {
  return read_fully(path_, into.size(), [&](std::size_t done) {
    return pread(descriptor_, into.data() + done, into.size() - done, offset + done);
  });
}

std::size_t InputFile::read_next(std::span<char> into) {
  return read_fully(path_, into.size(), [&](std::size_t done) {
    return read(descriptor_, into.data() + done, into.size() - done);
  });
}

OutputFile::OutputFile(fs::path path) : path_(std::move(path)), target_(path_) {
  if (path_.empty()) fail("cannot write a file that has no name.");
  struct stat existing{};
  const bool exists = stat(path_.c_str(), &existing) == 0;
  if (exists && !S_ISREG(existing.st_mode)) {
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    std::error_code unresolved;
    if (fs::path real = fs::canonical(path_, unresolved); !unresolved) target_ = std::move(real);
    temporary_ = temporary_beside(target_);
    descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                       exists ? existing.st_mode & 0777 : 0666);
  }
  if (descriptor_ < 0) fail_to_write(path_, errno);
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::append(std::string_view contents) {
  while (!contents.empty()) {
    const ssize_t written = write(descriptor_, contents.data(), contents.size());
    if (written >= 0) {
      contents.remove_prefix(written);
    } else if (errno != EINTR) {
      fail_to_write(path_, errno);
    }
  }
}

void OutputFile::commit() {
  // EINVAL comes from whatever has no notion of syncing, such as a pipe.
  if (fsync(descriptor_) != 0 && errno != EINVAL) fail_to_write(path_, errno);
  if (close(std::exchange(descriptor_, -1)) != 0) fail_to_write(path_, errno);
  if (temporary_.empty()) return;
  if (rename(temporary_.c_str(), target_.c_str()) != 0) fail_to_write(path_, errno);
  temporary_.clear();
  sync_folder(target_.parent_path());
}

void OutputFile::commit_as(fs::path path) {
  target_ = path_ = std::move(path);
  commit();
}

fs::path temporary_beside(const fs::path& path) {
  static std::atomic<unsigned> count;
  // Containers that share a folder may share a process id too; the time tells them apart.
  const auto now = std::chrono::system_clock::now().time_since_epoch().count();
  return path.parent_path() / fmt::format(".lockstep-{}-{:x}-{}.tmp", getpid(), now, count++);
}

void remove_temporaries(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(".lockstep-") && name.ends_with(".tmp")) {
      fs::remove_all(entry.path(), ignored);
    }
  }
}

TemporaryFolder::TemporaryFolder(const fs::path& parent) : path_(temporary_beside(parent / "x")) {
  make_folders(path_);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

void append_to_file(const fs::path& path, std::string_view contents) {
  if (!(std::ofstream(path, std::ios::binary | std::ios::app) << contents << std::flush)) {
    fail_to_write(path, errno);
  }
}

void make_folders(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) fail("cannot make the folder {}: {}.", Subject(path.string()), OsError(error));
}

bool is_fault_of_storage(const std::exception_ptr& exception) {
  const std::error_code cause = system_cause(exception);
  return std::ranges::any_of(std::array{ENOSPC, EDQUOT, EFBIG, EROFS, EIO, ESTALE}, [&](int code) {
    return cause == std::error_condition(code, std::generic_category());
  });
}

void fail_to_write(const fs::path& path, int code) {
  const std::string name = path.string();
  switch (code) {
    case ENOENT:
    case ENOTDIR:
      fail(ErrorKind::not_found, "cannot write {}: there is no folder {}.", Subject(name),
           path.parent_path().string(), OsError(code), Hint("Make the folder first."));
    case EISDIR:
      fail("cannot write {}: it is a folder.", Subject(name), OsError(code), Hint("Name a file."));
    case ENOSPC:
    case EDQUOT:
      fail("cannot write {}: the disk is full.", Subject(name), OsError(code),
           Hint("Free some space, or write elsewhere."));
    case EACCES:
    case EPERM:
    case EROFS:
      fail("cannot write {}: permission denied.", Subject(name), OsError(code),
           Hint("Choose a folder that you may write to."));
    default: fail("cannot write {}: {}.", Subject(name), OsError(code));
  }
}

}  // namespace lockstep::io

void lockstep::write_file(const std::filesystem::path& path, std::string_view contents,
                          Location where) {
  const CallSite site(where);
  io::write_file(path, contents);
}
