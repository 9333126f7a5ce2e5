#include "db/mssql/tds/message.h"

#include "table/raw_rows.h"

namespace tablehaul::tds {

std::string_view Message::take(size_t size) {
  if (size > bytes_.size() - position_) {
    std::memmove(bytes_.data(), bytes_.data() + position_, bytes_.size() - position_);
    bytes_.set_size(bytes_.size() - position_);
    position_ = 0;
    pull_until(bytes_, size);
  }
  position_ += size;
  return bytes_.view().substr(position_ - size, size);
}

bool Message::at_end() { return position_ == bytes_.size() && !packets_.pull(bytes_); }

void Message::lend_to(Buffer& bytes) { bytes.append(bytes_.view().substr(position_)); }

void Message::pull_until(Buffer& bytes, size_t size) {
  while (bytes.size() < size) {
    if (!packets_.pull(bytes)) throw malformed("it ends before its last token does");
    RawRows::check_size(bytes.size());
  }
}

void Message::resume_from(Buffer& bytes, size_t position) {
  bytes_.clear();
  position_ = 0;
  bytes_.append(bytes.view().substr(position));
  bytes.set_size(position);
}

}  // namespace tablehaul::tds
