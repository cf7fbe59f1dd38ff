#include "stack_table.h"

static uint64_t hash_text(uint64_t hash, Text text) {
    return hash_bytes(hash + text.width, text.data, (size_t)text.length * text.width);
}

static bool append_text(Rows *characters, Text text) {
    for (int32_t i = 0; i < text.length; i++) {
        uint32_t character = text.width == 1   ? ((const uint8_t *)text.data)[i]
                             : text.width == 2 ? ((const uint16_t *)text.data)[i]
                                               : ((const uint32_t *)text.data)[i];
        if (character > 0x10FFFF) /* the sampler copied a string as it was being overwritten */
            character = 0xFFFD;
        if (rows_append(characters, &character) == NONE)
            return false;
    }
    return true;
}

int32_t stack_table_function(StackTable *table, Text file, Text name, int32_t first_line) {
    uint64_t key = hash_text(hash_text(hash_word(HASH_SEED, first_line), file), name);
    int32_t found = (int32_t)map_get(&table->function_by_content, key);
    FunctionRow row = {table->characters.count, file.length, name.length, first_line};
    if (found == NONE && append_text(&table->characters, file) &&
        append_text(&table->characters, name))
        map_set(&table->function_by_content, key, found = rows_append(&table->functions, &row));
    return found;
}

int32_t stack_table_push(StackTable *table, StackRow row) {
    return row.function == NONE ? NONE
                                : rows_intern(&table->stacks, &table->stack_by_content, &row);
}

StackTable stack_table_copy(const StackTable *table) {
    StackTable copy = EMPTY_STACK_TABLE;
    /* In this order, no row refers to one that there was no memory for. */
    if (rows_extend(&copy.characters, table->characters.data, table->characters.count) != NONE &&
        rows_extend(&copy.functions, table->functions.data, table->functions.count) != NONE)
        rows_extend(&copy.stacks, table->stacks.data, table->stacks.count);
    return copy;
}

void stack_table_clear(StackTable *table) {
    rows_clear(&table->stacks);
    rows_clear(&table->functions);
    rows_clear(&table->characters);
    map_clear(&table->stack_by_content);
    map_clear(&table->function_by_content);
}
