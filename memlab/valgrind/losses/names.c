// SPDX-License-Identifier: GPL-2.0-or-later
// Each question is asked once for each instruction.

#include "losses/names.h"

#include "core/holders/labels.h"
#include "platform/tls.h"
#include "symbols/symbols.h"

// A variable takes a result within a few instructions.
enum { RECEIVING_BYTES = 20 };

// A block without a type that loses pointers at more offsets than this is taken for an array.
enum { MAX_MEMBERS = 4 };

typedef struct {
   HChar base; // as in docs/analyser.md
   Word offset;
   SizeT size;
   LocalWord first;
} Piece;

typedef struct {
   LocalWord word;
   Bool is_parameter, may_point, may_be_returned;
   UInt depth; // of inlined calls
} Declared;

typedef struct {
   Bool has_pieces, has_scope, has_statements, is_known, result_may_point;
   VECTOR(Piece) pieces;
   VECTOR(Declared) scope;
   VECTOR(Statement) statements; // by depth
   SizeT result_size;
} Facts;

static Shapes shapes = {&all_symbols};
static PairMap facts_by_file_and_address;
static UInt epoch;

void names_use_epoch(UInt number)
{
   epoch = number;
}

static const Frame* innermost_frame(Addr ip)
{
   return frame_at(&all_symbols, all_symbols.resolve(&all_symbols, epoch, ip));
}

// Several files may have had the address, one after another.
static const Binary* binary_at(Addr ip)
{
   const Binary* found = NULL;
   vector_for_each (binary, &all_symbols.binaries)
      if (ip >= (*binary)->code_start && ip < (*binary)->code_end &&
         (!found || (*binary)->path == innermost_frame(ip)->object))
         found = *binary;
   return found;
}

Bool names_is_in_runtime(Addr ip)
{
   const Binary* binary = binary_at(ip);
   return binary && binary->is_runtime;
}

// Sets the answer if the caller's flag says that the question is new.
static Facts* ask(Addr ip, const HChar* request, SizeT flag_offset, Answer* answer)
{
   static Facts nothing;
   const Binary* binary = binary_at(ip);
   *answer = (Answer){0};
   if (!binary_has_debug_information(&all_symbols, binary))
      return &nothing;
   Facts** known = (Facts**)pair_map_slot(&facts_by_file_and_address, binary->file, ip - binary->bias);
   if (!*known)
      *known = host_alloc(sizeof(Facts));
   Bool* was_asked = (Bool*)*known + flag_offset;
   if (!*was_asked)
      *answer = analyser_ask(&all_symbols, "%s\t%u\t%lu", request, binary->file, ip - binary->bias);
   *was_asked = True;
   return *known;
}

static const Facts* with_pieces(Addr ip)
{
   Answer answer;
   Facts* facts = ask(ip, "locals", offsetof(Facts, has_pieces), &answer);
   while (answer_next_row(&answer)) {
      const HChar* base = answer_text(&answer);
      Piece piece = {base ? base[0] : '?'};
      piece.offset = answer_number(&answer);
      piece.size = answer_number(&answer);
      piece.first.offset = answer_number(&answer);
      piece.first.name = answer_text(&answer);
      piece.first.shape = answer_text(&answer);
      piece.first.line = place_in_answer(&answer).line;
      vector_push(&facts->pieces, piece);
   }
   return facts;
}

static const Facts* with_scope(Addr ip)
{
   Answer answer;
   Facts* facts = ask(ip, "scope", offsetof(Facts, has_scope), &answer);
   while (answer_next_row(&answer)) {
      if (text_equals(answer.kind, "result")) {
         facts->is_known = True;
         facts->result_size = answer_number(&answer);
         facts->result_may_point = answer_number(&answer);
      } else {
         Declared declared = {{answer_text(&answer)}, text_equals(answer.kind, "parameter")};
         declared.word.line = place_in_answer(&answer).line;
         declared.may_point = answer_number(&answer);
         declared.may_be_returned = answer_number(&answer);
         declared.depth = answer_number(&answer);
         vector_push(&facts->scope, declared);
      }
   }
   return facts;
}

Bool names_cover(Addr ip)
{
   return with_scope(ip)->is_known;
}

SizeT names_result_size(Addr ip)
{
   return with_scope(ip)->result_size;
}

Bool names_result_may_point(Addr ip)
{
   return with_scope(ip)->result_may_point;
}

Bool names_is_in_destructor(Addr ip)
{
   for (const Frame* frame = innermost_frame(ip); frame->is_inlined; frame++)
      if (frame->function && VG_(strstr)(frame->function, "::~"))
         return True;
   return False;
}

static void add(LocalWords* found, LocalWord word)
{
   vector_for_each (other, found)
      if (is_same_variable(other, &word))
         return;
   if (word.name)
      vector_push(found, word);
}

void names_find(const Moment* moment, Berth berth, LocalWords* found)
{
   vector_for_each (piece, &with_pieces(moment->ip)->pieces) {
      Word base = piece->base == 'c' ? 0 : piece->base == 's' ? moment->sp : moment->fp;
      LocalWord word = piece->first;
      UWord distance = berth - (base + piece->offset);
      if (piece->base == 'r' && berth == berth_of_register(piece->offset)) {
         add(found, word);
      } else if (piece->base != 'r' && !berth_is_register(berth) && distance < piece->size) {
         word.offset += distance;
         add(found, word);
      }
   }
}

void names_find_receivers(Addr call, Addr next_call, LocalWords* found)
{
   enum { STEP = !CPU_HAS_LINK_REGISTER ? 1 : sizeof(Addr) / 2 };
   Addr end = next_call - call - 1 < RECEIVING_BYTES ? next_call : call + RECEIVING_BYTES;
   SizeT n_before = found->count;
   // Once the register's variables have gone, it may get another value.
   for (Addr ip = call + 1; ip < end; ip += STEP) {
      LocalWords here = {0};
      names_find(&(Moment){ip}, berth_of_register(0), &here);
      Bool has_ended = here.count == 0 && found->count > n_before;
      vector_for_each (word, &here)
         add(found, *word);
      vector_free(&here);
      if (has_ended)
         return;
   }
}

void names_find_declared(Addr ip, LocalWords* found)
{
   FrameId id = all_symbols.resolve(&all_symbols, epoch, ip);
   const Facts* facts = with_scope(ip);
   do {
      vector_for_each (declared, &facts->scope)
         if (declared->word.line == frame_at(&all_symbols, id)->line && !declared->is_parameter &&
            declared->may_point && !names_is_kept(&declared->word, ip))
            add(found, declared->word);
   } while (frame_at(&all_symbols, id++)->is_inlined);
}

static const Declared* find_declared(const LocalWord* word, Addr ip)
{
   const Facts* facts = with_scope(ip);
   vector_for_each (declared, &facts->scope)
      if (is_same_variable(&declared->word, word))
         return declared;
   return NULL;
}

Bool names_is_in_scope(const LocalWord* word, Addr ip)
{
   return !word->name || find_declared(word, ip) != NULL;
}

Statement names_statement(const LocalWord* word, Addr ip)
{
   const Declared* declared = find_declared(word, ip);
   if (!declared)
      return (Statement){0};
   Answer answer;
   Facts* facts = ask(ip, "statements", offsetof(Facts, has_statements), &answer);
   while (answer_next_row(&answer)) {
      const HChar* kind = answer_text(&answer);
      Statement statement = {kind ? kind[0] : '?'};
      statement.line = answer_number(&answer);
      statement.return_line = answer_number(&answer);
      statement.next_line = answer_number(&answer);
      vector_push(&facts->statements, statement);
   }
   return declared->depth < facts->statements.count ? facts->statements.items[declared->depth]
                                                    : (Statement){0};
}

Bool names_may_be_returned(const LocalWord* word, Addr ip)
{
   const Declared* declared = find_declared(word, ip);
   return declared && declared->may_be_returned;
}

Bool names_is_parameter(const LocalWord* word, Addr ip)
{
   const Declared* declared = find_declared(word, ip);
   return declared && declared->is_parameter;
}

Bool names_is_kept_register(UInt number)
{
   for (UInt i = 0; i < COUNT_OF(cpu_kept_registers); i++)
      if (cpu_kept_registers[i].number == number)
         return True;
   return False;
}

Bool names_is_kept(const LocalWord* word, Addr ip)
{
   const Facts* facts = with_pieces(ip);
   vector_for_each (piece, &facts->pieces)
      if (is_same_variable(&piece->first, word) && piece->first.offset == word->offset &&
         (piece->base != 'r' || names_is_kept_register(piece->offset)))
         return True;
   return False;
}

// A name, and what the word of that name points at.
typedef struct {
   const HChar* text;
   Shape* target;
   Bool is_in_array;
   Bool is_container; // its target's paths go on from its own
} Named;

// `trail` may be empty.
static Named name_trail(const HChar* start, const Trail* trail)
{
   const ShapeSlot* slot = trail_slot(trail);
   return (Named){label_format(&all_names, "%s%s", start, trail_path(&all_names, trail)),
      slot ? slot->target : NULL, trail->count > 1, slot && slot->kind == SLOT_CONTAINER};
}

static Named name_in_variable(const HChar* name, const HChar* handle, UWord offset)
{
   Shape* shape = shape_of_handle(&shapes, handle);
   Trail trail = {0};
   if (shape)
      shape_find(shape, offset, &trail);
   return name_trail(name, &trail);
}

const HChar* names_of_local(const LocalWord* word)
{
   return word->name ? name_in_variable(word->name, word->shape, word->offset).text : NULL;
}

// The word at the offset from where `pointer` points. It has no text if the types do not tell.
static Named name_through(Named pointer, UWord offset)
{
   Shape* shape = pointer.target;
   if (!pointer.text || !shape)
      return (Named){0};
   Trail trail;
   shape_find(shape, offset, &trail);
   Bool is_element = trail.count == 0 && shape->size > 0 && offset >= shape->size;
   if (is_element)
      shape_find(shape, offset % shape->size, &trail);
   if (trail.count == 0)
      return (Named){0};
   const HChar* path = trail_path(&all_names, &trail);
   Named named = name_trail("", &trail);
   named.is_in_array |= is_element || path[0] == '[';
   if (pointer.is_container || path[0] == '[')
      named.text = label_format(&all_names, "%s%s", pointer.text, path);
   else if (is_element || !path[0])
      named.text = label_format(&all_names, "%s[*]%s", pointer.text, path);
   else
      named.text = label_format(&all_names, "%s->%s", pointer.text, path + 1);
   named.is_in_array |= !path[0];
   return named;
}

static Named name_route(const Route* route)
{
   LocalWords words = {0};
   names_find(&route->moment, route->berth, &words);
   Named best = {0};
   vector_for_each (word, &words) {
      Named named = name_in_variable(word->name, word->shape, word->offset);
      if (route->is_indirect)
         named = name_through(named, route->first_offset);
      named = name_through(named, route->offset);
      if (named.text && (!best.text || VG_STREQN(6, best.text, "this->")))
         best = named;
   }
   vector_free(&words);
   return best;
}

// The innermost frame's word is the one that the reported line speaks of. A member is better than a pointer
// to that member.
static Named name_in_block(const Drop* drop)
{
   Named best = {0};
   UInt best_rank = ~0U;
   UInt depth = 0;
   vector_for_each (route, &drop->routes) {
      depth += route != drop->routes.items && route->moment.ip != route[-1].moment.ip;
      UInt rank = 2 * depth + route->is_indirect + (route->offset == drop->offset ? 0 : 8);
      Named named = rank < best_rank ? name_route(route) : (Named){0};
      if (named.text) {
         best = named;
         best_rank = rank;
      }
   }
   return best;
}

static const HChar* name_by_container(const Drop* drop)
{
   const Frame own = stories_own_frame(drop->container);
   const Frame* frame = &own;
   const HChar* block = frame->function
      ? label_format(&all_names, "a block from %s", short_name(&all_names, frame->function))
      : "a block";
   if (frame->file && frame->line)
      block =
         label_format(&all_names, "%s (%s:%u)", block, label_file_name(&all_names, frame->file), frame->line);
   return *drop->n_offsets > MAX_MEMBERS ? block
                                         : label_format(&all_names, "offset %lu of %s", drop->offset, block);
}

static Named name_global(const Drop* drop)
{
   Answer answer = analyser_ask(
      &all_symbols, "%s\t%u\t%lu", drop->is_thread_local ? "tls" : "data", drop->binary->file, drop->offset);
   if (!answer_next_row(&answer))
      return (Named){0};
   const HChar* symbol = answer_text(&answer);
   UWord offset = drop->offset - answer_number(&answer);
   answer_number(&answer);
   const HChar* name = answer_text(&answer);
   const HChar* handle = answer_text(&answer);
   return name || symbol
      ? name_in_variable(name ? name : label_demangle(&all_symbols, symbol), handle, offset)
      : (Named){0};
}

const HChar* names_of_drop(const Drop* drop)
{
   Named named = drop->container ? name_in_block(drop) : drop->binary ? name_global(drop) : (Named){0};
   if (named.text && (named.is_in_array || !drop->is_one_of_many))
      return named.text;
   return drop->container ? name_by_container(drop) : NULL;
}
