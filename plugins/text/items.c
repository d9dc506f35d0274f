// SPDX-License-Identifier: Apache-2.0
/* Making items, and holding them to what is wanted. */
#include "builder.h"

struct item data_item(struct vitro_arg arg)
{
	return (struct item){ ITEM_DATA, .arg = arg };
}

struct item dtype_item(enum vitro_dtype dtype)
{
	return data_item((struct vitro_arg){ VITRO_ARG_DTYPE, .dtype = dtype });
}

struct item function_item(struct builder *builder, struct place place, struct callable callable)
{
	struct callable *copy = scratch(builder, place, 1, sizeof(*copy));

	if (!copy)
		return nothing;
	*copy = callable;
	return (struct item){ ITEM_FUNCTION, .function = copy };
}

struct item results_item(struct builder *builder, struct place place, const vitro_value *values,
			 int count)
{
	struct item *items;

	if (count == 1)
		return data_item(vitro_arg_value(values[0]));
	items = scratch(builder, place, count, sizeof(*items));
	if (!items)
		return nothing;
	for (int i = 0; i < count; i++)
		items[i] = data_item(vitro_arg_value(values[i]));
	return (struct item){ ITEM_SEVERAL, .arg.list = { items, count } };
}

int count_of(struct item results)
{
	return results.kind == ITEM_SEVERAL ? results.arg.list.count : 1;
}

struct item result_at(struct item results, int index)
{
	struct item result = results;

	if (results.kind == ITEM_SEVERAL)
		result = ((const struct item *)results.arg.list.items)[index];
	if (!result.place.line)
		result.place = results.place;
	return result;
}

struct vitro_type_name describe(struct item item)
{
	static const char *const kinds[] = {
		[VITRO_ARG_NONE] = "none",
		[VITRO_ARG_BOOL] = "a bool",
		[VITRO_ARG_INT] = "an integer",
		[VITRO_ARG_UINT] = "an integer past 63 bits",
		[VITRO_ARG_FLOAT] = "a float",
		[VITRO_ARG_TEXT] = "a string",
		[VITRO_ARG_DTYPE] = "an element type",
		[VITRO_ARG_TYPE] = "a type",
		[VITRO_ARG_LIST] = "a list",
		[VITRO_ARG_RANGE] = "a range",
		[VITRO_ARG_ELLIPSIS] = "'...'",
	};
	struct vitro_type_name name;

	if (item.kind == ITEM_DATA && item.arg.kind == VITRO_ARG_VALUE)
		return vitro_type_of(item.arg.value);
	if (item.kind == ITEM_FUNCTION)
		snprintf(name.text, sizeof(name.text), "the function '%s'", item.function->name);
	else
		snprintf(name.text, sizeof(name.text), "%s", kinds[item.arg.kind]);
	return name;
}

bool is_single(struct builder *builder, struct item item)
{
	if (item.kind == ITEM_SEVERAL && !count_of(item))
		fail(builder, item.place, "this call gives no value");
	else if (item.kind == ITEM_SEVERAL)
		fail(builder, item.place,
		     "this call gives %d values where one is wanted; name them, as in a, b = f(x)",
		     count_of(item));
	return !builder->failed;
}

bool is_data(struct builder *builder, struct item item)
{
	if (is_single(builder, item) && item.kind == ITEM_FUNCTION)
		fail(builder, item.place, "expected a value, not %s", describe(item).text);
	return spend(builder, item.place, item.weight);
}

/* Whether @arg is numbers alone, in the shape of @model. */
static bool is_like(struct vitro_arg arg, struct vitro_arg model, int rank)
{
	const struct vitro_arg *items = arg.list.items, *first = model.list.items;

	if (arg.kind != VITRO_ARG_LIST || model.kind != VITRO_ARG_LIST)
		return is_number(arg) && is_number(model) && arg.kind != VITRO_ARG_UINT;
	if (arg.list.count != model.list.count || rank == VITRO_MAX_RANK)
		return false;
	for (int i = 0; i < arg.list.count; i++)
		if (!is_like(items[i], *first, rank + 1))
			return false;
	return true;
}

/* A number, or a list of them that makes an array. */
bool is_literal(struct builder *builder, struct item item)
{
	return spend(builder, item.place, item.weight) && is_like(item.arg, item.arg, 0);
}

vitro_value to_value(struct builder *builder, struct item item)
{
	vitro_value value = { builder->graph, -1 };
	struct vitro_arg arg = vitro_arg_named(NULL, item.arg);

	if (!is_data(builder, item))
		return value;
	if (arg.kind == VITRO_ARG_VALUE)
		return arg.value;
	if (is_number(arg) || arg.kind == VITRO_ARG_LIST)
		value = vitro_arg_to_value(builder->graph, arg);
	else
		fail(builder, item.place, "expected a tensor or a number, not %s",
		     describe(item).text);
	sound(builder, item.place);
	return value;
}

const char *to_text(struct builder *builder, struct item item)
{
	if (is_single(builder, item) && item.arg.kind != VITRO_ARG_TEXT)
		fail(builder, item.place, "expected a string, not %s", describe(item).text);
	return builder->failed ? NULL : item.arg.text;
}

struct vitro_arg *to_args(struct builder *builder, const struct item *items, int count)
{
	struct place place = count ? items->place : builder->unit->main->place;
	struct vitro_arg *args = scratch(builder, place, count, sizeof(*args));

	for (int i = 0; args && i < count; i++) {
		if (!is_data(builder, items[i]))
			return NULL;
		args[i] = items[i].arg;
	}
	return args;
}
