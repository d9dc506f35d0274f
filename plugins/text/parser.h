/* SPDX-License-Identifier: Apache-2.0 */
/* What the parts of the parser share. After a failure, they return NULL or false. */
#ifndef TEXT_PARSER_H
#define TEXT_PARSER_H

#include "lexer.h"
#include "syntax.h"

/* What is known of a variable of the function that is being parsed. */
struct usage {
	struct variable variable; /* as it first appears */
	bool assigned;
	bool read_first;
	int last_use;
	const struct statement *listed_in;
	int sure_arms; /* of that statement, a bit for each */
};

struct parser {
	struct lexer lexer;
	struct unit *unit;
	struct function *function;
	int nesting;
	const struct statement *loop; /* the outermost that is open */

	struct usage *usages; /* by slot */
	int usages_capacity;

	/* The variables that are assigned within the loops and branches that are open. */
	struct change *changes;
	int n_changes;
	int changes_capacity;

	/* Every type that is written as an expression in this function. */
	struct expr **types;
	int n_types;
	int types_capacity;
};

#define parser_new(parser, type) ((type *)lexer_alloc(&(parser)->lexer, 1, sizeof(type)))

/* As vitro_push(), but it fails the parser. */
#define parser_push(parser, array, count, capacity) \
	(vitro_push(array, count, capacity) ?:      \
					      (__typeof__(array))lexer_fail_memory(&(parser)->lexer))

/* parse-expression.c */
bool parser_nest(struct parser *parser);
bool parse_variable(struct parser *parser, struct variable *variable, const char *expected);
bool parse_pattern(struct parser *parser, struct pattern *pattern);
struct expr *parse_expression(struct parser *parser);
const struct notation *operator_of(const char *sign, int length);

/* parse.c */
bool at_statement_end(const struct lexer *lexer);
bool parse_separator(struct lexer *lexer);

/* listing-parse.c: the body of a graph, up to its closing brace. */
struct listing *parse_listing(struct parser *parser);

#endif
