/* Redirects calls made by each loaded library whose file's name begins with `library`. */
#pragma once

/* Of a function that it imports, by editing its offset table. */
void redirect_import(const char *library, const char *symbol, void *replacement);

/* Of a function that it exports, through the pointers that it has put in its static variables. */
void redirect_pointers(const char *library, const char *symbol,
                       void *(*replacement_for)(void *original));
