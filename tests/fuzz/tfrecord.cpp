#include "io/tfrecord.hpp"

#include "input_file.hpp"
#include "io/example.hpp"

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace lockstep;
  const std::string_view input = fuzz::as_text(data, size);
  // Checksums keep a mutated file's contents from the parser, so it also gets the input directly.
  if (const auto features = io::parse_example(input)) {
    fuzz::require(io::parse_example(io::serialize_example(*features)) == features);
  }

  const auto& path = fuzz::input_file(input);
  const io::RecordFile file(path, io::RecordFile::OnDamage::note);
  fuzz::require(fuzz::accepts([&] { (void)io::RecordFile(path); }) == file.damage().empty());
  for (std::int64_t record = 0; record < file.size(); ++record) {
    fuzz::accepts([&] { (void)io::parse_example(file.read(record)); });
  }
  return 0;
}
