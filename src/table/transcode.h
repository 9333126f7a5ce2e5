#pragma once

// Makes valid UTF-8 of a string column that holds a source's own bytes. Whole columns are converted in
// one call. Bytes that spell no character stop the run, or become U+FFFD under --allow-loss characters.

#include <functional>

#include "bytes/code_page.h"
#include "table/batch.h"
#include "table/losses.h"
#include "table/raw_rows.h"

namespace tablehaul {

void transcode_utf8(Column& column, Buffer& scratch, const Place& place);

// The same, but `on_invalid` decides. It gets each faulty value once, from its first invalid byte on.
void repair_utf8(Column& column, Buffer& scratch,
                 const std::function<void(size_t row, std::string_view rest)>& on_invalid);

// Every value must have an even size.
void transcode_utf16(Column& column, Buffer& scratch, const Place& place);

void transcode_code_page(Column& column, const CodePage& page, Buffer& scratch, const Place& place);

// The other way: fills `out` with the NULLs of a string column, and its values in UTF-16LE.
void encode_utf16(const Column& text, Column& out);

// Gathers text in UTF-8, UTF-16LE or an encoding of one or two bytes a character that extends ASCII. A usage
// error for any other.
ColumnDecoder make_text_decoder(const Type& type, const std::string& encoding);

}  // namespace tablehaul
