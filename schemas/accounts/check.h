/* What every book must satisfy. */
#pragma once

#include "schemas/accounts/book.h"

int book_check(const struct book *book, struct error *error); /* it must be linked */
