#include "bytes/input.h"

namespace tablehaul {

size_t Input::fill(Buffer& out, size_t size) {
  char* start = out.room(size);
  size_t count = 0;
  while (count < size && !has_ended_) {
    const size_t produced = produce({start + count, size - count});
    has_ended_ = produced == 0;
    count += produced;
  }
  out.set_end(start + count);
  return count;
}

size_t Input::read(Buffer& out, size_t size) {
  const std::string_view ready = peeked_.view().substr(position_, size);
  out.append(ready);
  position_ += ready.size();
  return ready.size() + fill(out, size - ready.size());
}

size_t Input::read_some(std::span<char> into) {
  size_t count = peeked_.view().copy(into.data(), into.size(), position_);
  position_ += count;
  if (count == 0 && !has_ended_) count = produce(into);
  has_ended_ |= count == 0;
  return count;
}

std::string_view Input::peek(size_t size) {
  if (const size_t ready = peeked_.size() - position_; ready < size) {
    std::memmove(peeked_.data(), peeked_.data() + position_, ready);
    peeked_.set_size(ready);
    position_ = 0;
    fill(peeked_, size - ready);
  }
  return peeked_.view().substr(position_);
}

}  // namespace tablehaul
