#include "formulas/text.h"

#include <charconv>
#include <string_view>

namespace {
using Text = std::string_view;

bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

bool is_in_word(char c) {
    return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '.';
}

bool take(Text &text, Text prefix) {
    bool found = text.starts_with(prefix);
    if (found)
        text.remove_prefix(prefix.size());
    return found;
}

// Passes over spaces and comments, and says whether a line ended among them.
bool skip_spacing(Text &text) {
    bool ended = false;
    for (bool in_comment = false; !text.empty(); text.remove_prefix(1)) {
        char c = text.front();
        in_comment = c == '#' || (in_comment && c != '\n');
        if (!in_comment && Text(" \t\r\n;").find(c) == Text::npos)
            break;
        ended |= !in_comment && (c == '\n' || c == ';');
    }
    return ended;
}

template <class Number, class... Format>
bool take_number(Text &text, Number &number, Format... format) {
    auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), number, format...);
    if (fault == std::errc())
        text.remove_prefix(end - text.data());
    return fault == std::errc();
}

bool take_block(Text &text, FormulaText &formula) {
    for (Text expected : {"block", "="}) {
        skip_spacing(text);
        if (!take(text, expected))
            return false;
    }
    skip_spacing(text);
    static constexpr struct {
        Text word;
        int64_t rows, cols;
    } extents[] = {{"tensor", QC_WHOLE_AXIS, QC_WHOLE_AXIS},
                   {"row", 1, QC_WHOLE_AXIS},
                   {"column", QC_WHOLE_AXIS, 1},
                   {"element", 1, 1}};
    for (const auto &extent : extents)
        if (take(text, extent.word)) {
            formula = {extent.rows, extent.cols};
            return true;
        }
    return take_number(text, formula.block_rows) && take(text, "x") && take_number(text, formula.block_cols) &&
           formula.block_rows > 0 && formula.block_cols > 0;
}

// FNV-1a, with a mark after each token so that two never read as one.
struct Hash {
    uint64_t state = 0xCBF29CE484222325;

    void add(Text token, char mark) {
        for (char c : token)
            mix(c);
        mix(mark);
    }
    void mix(char c) {
        state = (state ^ static_cast<uint8_t>(c)) * 0x100000001B3;
    }
};

void hash_token(Text &text, Hash &hash) {
    Text rest = text;
    float number = 0;
    if (is_digit(text.front()) &&
        take_number(rest, number, take(rest, "0x") ? std::chars_format::hex : std::chars_format::general)) {
        hash.add({reinterpret_cast<const char *>(&number), sizeof number}, '#');
        text = rest;
        return;
    }
    size_t length = 1;
    while (length < text.size() && (is_in_word(text.front()) ? is_in_word(text[length]) : text[length] == '='))
        length++;
    hash.add(text.substr(0, length), ' ');
    text.remove_prefix(length);
}
} // namespace

FormulaText read_formula(const char *characters) {
    Text text = characters;
    FormulaText formula = {};
    if (!take_block(text, formula))
        return {};
    Hash hash;
    for (bool new_line = skip_spacing(text); !text.empty(); new_line = skip_spacing(text)) {
        if (new_line)
            hash.mix('\n');
        hash_token(text, hash);
    }
    formula.fingerprint = hash.state;
    return formula;
}

qc_status require_stated_block(const qc_recipe *recipe, qc_error *error) {
    if (!recipe->formula)
        return QC_OK;
    FormulaText formula = read_formula(recipe->formula);
    if (recipe->block_rows != formula.block_rows || recipe->block_cols != formula.block_cols)
        return report(QC_INVALID, error, "the recipe's block is not the one that its formula states");
    return QC_OK;
}
