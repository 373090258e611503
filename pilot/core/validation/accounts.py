"""Card numbers and IBANs. Their check digits and exact lengths keep ordinary ids from being taken for one."""

import re

# Only in groups: one unbroken number in ten has a card's check digit, and many ids are such numbers.
_CARD = re.compile(
    r"([ -])(?<=(?<![\w.-])(?:2[2-7]|[3-6]\d)\d\d.)(?:\d{4}\1\d{4}\1\d{4}(?:\1\d{3})?|\d{6}\1\d{4,5})(?!-?\w)", re.ASCII
)
_IBAN = re.compile(r"[A-Z](?<![A-Za-z0-9].)[A-Z]\d\d(?: ?[A-Z0-9]){11,30}", re.ASCII)
_COUNTRIES_BY_LENGTH = {
    15: "NO",
    16: "BE",
    18: "DK FI FO GL NL",
    19: "MK SI",
    20: "AT BA EE KZ LT LU XK",
    21: "CH HR LI LV",
    22: "BG BH CR DE GB GE IE ME RS VA",
    23: "AE GI IL IQ",
    24: "AD CZ ES MD PK RO SA SE SK TN VG",
    25: "PT",
    26: "IS TR",
    27: "FR GR IT MC MR SM",
    28: "AL AZ BY CY DO GT HU LB PL SV",
    29: "BR EG PS QA UA",
    30: "JO KW MU",
    31: "MT",
}
_IBAN_LENGTHS = {country: length for length, listed in _COUNTRIES_BY_LENGTH.items() for country in listed.split()}
_LETTERED_HEX = re.compile(r"[A-F]{2}\d+[A-F][\dA-F]*")


def has_card_number(text: str) -> bool:
    found = _CARD.search(text)
    while found:
        digits = text[found.start() - 4 : found.end()].replace(found[1], "")
        # What follows sixteen digits may be the security code.
        if _passes_luhn(digits) or _passes_luhn(digits[:16]):
            return True
        found = _CARD.search(text, found.start() + 1)
    return False


def has_iban(text: str) -> bool:
    found = _IBAN.search(text)
    while found:
        if _is_iban(found[0], is_word_end=not text[found.end() : found.end() + 1].isalnum()):
            return True
        found = _IBAN.search(text, found.start() + 1)
    return False


def _passes_luhn(digits: str) -> bool:
    return sum(sum(divmod(int(digit) << place % 2, 10)) for place, digit in enumerate(reversed(digits))) % 10 == 0


def _is_iban(candidate: str, *, is_word_end: bool) -> bool:
    """`candidate` may run on into the words after it."""
    length, iban, groups = _IBAN_LENGTHS.get(candidate[:2], 0), "", candidate.split()
    while groups and len(iban) < length:
        iban += groups.pop(0)
    if not length or len(iban) != length or not (groups or is_word_end) or _LETTERED_HEX.fullmatch(iban):
        return False
    return int("".join(str(int(character, 36)) for character in iban[4:] + iban[:4])) % 97 == 1
