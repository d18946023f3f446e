/* Users' text, made safe for where it goes. */
#include <ctype.h>

#include "system/quoting.h"

#define REPLACEMENT "\xEF\xBF\xBD"

/* The bytes of the UTF-8 character that starts the string, or 0 if it is not one that XML and JSON can hold. */
static size_t character_length(const char *string) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    uint32_t code = (unsigned char)*string;
    if (code < 0x80)
        return 1;
    size_t length = code < 0xC0 || code >= 0xF8 ? 0 : code < 0xE0 ? 2 : code < 0xF0 ? 3 : 4;
    code &= 0x7FU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((string[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (string[i] & 0x3F);
    }
    bool reserved = (code >= 0xD800 && code < 0xE000) || code == 0xFFFE || code == 0xFFFF || code > 0x10FFFF;
    return reserved || code < least[length] ? 0 : length;
}

static const char *add_character(text *to, const char *string) {
    size_t length = character_length(string);
    text_add_bytes(to, length ? string : REPLACEMENT, length ? length : strlen(REPLACEMENT));
    return string + (length ? length : 1);
}

void text_add_utf8(text *to, const char *string) {
    while (*string)
        string = add_character(to, string);
}

void text_add_markup(text *to, const char *string) {
    while (*string)
        if (strchr("<>&\"'\n\t", *string)) {
            text_printf(to, "&#%d;", *string++);
        } else if ((unsigned char)*string < ' ') {
            text_add(to, "&#xFFFD;"); /* XML has no way to write the other control characters */
            string++;
        } else {
            string = add_character(to, string);
        }
}

void text_add_shell_word(text *to, const char *word) {
    bool plain = *word != '\0';
    for (const char *c = word; *c; c++)
        plain &= isalnum((unsigned char)*c) || strchr("_-./:=,+%", *c);
    if (plain) {
        text_add(to, word);
        return;
    }
    text_add(to, "'");
    while (*word)
        if (*word == '\'')
            text_printf(to, "'\\%c'", *word++);
        else if (character_length(word) == 0)
            text_printf(to, "'\"$(printf '\\%o')\"'", (unsigned char)*word++); /* results hold only UTF-8 */
        else
            word = add_character(to, word);
    text_add(to, "'");
}

/* C0 and C1 controls drive a terminal, and the marks of direction and line reorder what it shows. */
static bool is_control(const char *character, size_t length) {
    const unsigned char *c = (const unsigned char *)character;
    if (length == 3 && c[0] == 0xE2)
        return (c[1] == 0x80 && c[2] >= 0xA8 && c[2] <= 0xAE) || (c[1] == 0x81 && c[2] >= 0xA6 && c[2] <= 0xA9);
    if (length == 2)
        return c[0] == 0xC2 && c[1] < 0xA0;
    return length < 2 && (c[0] < ' ' || (c[0] >= 0x7F && c[0] < 0xA0));
}

/* Other bytes that are not UTF-8 stay, since a path may hold them. */
void text_add_printable(text *to, const char *string) {
    while (*string) {
        size_t length = character_length(string);
        bool hidden = is_control(string, length);
        length += length == 0;
        text_add_bytes(to, hidden ? " " : string, hidden ? 1 : length);
        string += length;
    }
}
