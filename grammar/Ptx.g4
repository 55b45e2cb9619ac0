// NVIDIA PTX, 1.4 to 9.x. Instructions are parsed generically; interp/isa decides which ones exist.
//
// parser.cpp walks the rules that repeat without bound (module, body, initializer, section) itself and calls the
// rules below them one at a time, so that no more than one statement's tree and tokens are alive.
//
// The tokens come from lexer.h. This file says which spellings are keywords and operators, and token_stream.h looks
// them up in the parser's vocabulary. The lexer that ANTLR derives from those spellings is never compiled.
grammar Ptx;

// The first seven follow the order of Token::Kind. `call` is a name too, so parser.cpp gives it the type CALL only
// where a mnemonic stands.
tokens { NAME, DOT_WORD, INTEGER, FLOAT, HEX_FLOAT, STRING, OTHER, CALL }

module
    : ( version | target | addressSize | sourceFile | pragma | alias | section | variables
      | metadataSection | sourceSection | functionHead (body | ';')?
      )* EOF
    ;

// Module directives

version     : '.version' FLOAT ;
target      : '.target' NAME (',' NAME)* ;
addressSize : '.address_size' INTEGER ;
sourceFile  : '.file' INTEGER STRING (',' INTEGER (',' INTEGER)?)? ;
pragma      : '.pragma' STRING (',' STRING)* ';' ;
alias       : '.alias' NAME ',' NAME ';' ;

section      : '.section' DOT_WORD '{' sectionLine* '}' ;
sectionLine  : defined=NAME ':' | DOT_WORD (sectionValue (',' sectionValue)* | sectionLabel) ;
sectionValue : '-'? INTEGER ;
sectionLabel : (NAME | DOT_WORD) ('+' INTEGER)? | NAME '-' subtracted=NAME ;

metadataSection : '.metadata_section' '{' ('.metadata_domain' INTEGER)? metadata* '}' ;
metadata        : '.metadata' INTEGER '{' STRING (',' metadataValue)+ '}' ;
metadataValue   : STRING | DOT_WORD (INTEGER | STRING) ;

// The lexer makes one OTHER of all from `.source_begin` to `.source_end`.
sourceSection : '.nv_intermediate_source_section' '{' codeBlock* '}' ;
codeBlock     : '.code_block' '{' '.ir_name' ':' STRING '.sourceFileName' ':' INTEGER OTHER '}' ;

// Variables

variables    : variableHead declarator ('=' initializer)? (',' declarator ('=' initializer)?)* ';' ;
variableHead : linkage? alignment? space (alignment | attributes)* DOT_WORD DOT_WORD? ;
declarator   : NAME ('<' INTEGER '>' | dimension*) ;
dimension    : '[' INTEGER? ']' ;
linkage      : '.extern' | '.visible' | '.weak' | '.common' ;
space        : '.reg' | '.global' | '.shared' | '.local' | '.param' | '.tex' | '.const' bank? ;
bank         : '[' INTEGER ']' ;
alignment    : '.align' INTEGER ;
attributes   : '.attribute' '(' attribute (',' attribute)* ')' ;
attribute    : DOT_WORD ('(' INTEGER (',' INTEGER)* ')')? ;

initializer : initialValue | '{' (initializer (',' initializer)*)? '}' ;
initialValue
    : field=NAME '=' (NAME | expression)
    | mask=INTEGER '(' (symbolAddress | expression) ')'
    | symbolAddress
    | expression
    ;
symbolAddress : NAME ('(' NAME ')')? ('+' expression)? ;

// Functions

functionHead      : linkage? ('.entry' | '.func') attributes? results=parameters? NAME inputs=parameters? functionDirective* ;
parameters        : '(' (parameter (',' parameter)*)? ')' ;
parameter         : alignment? space alignment? DOT_WORD DOT_WORD? pointee? (NAME | SINK) dimension* ;
pointee           : '.ptr' (space | DOT_WORD)? alignment? ;
functionDirective : DOT_WORD ((INTEGER | STRING) (',' (INTEGER | STRING))*)? | pragma ;

body : '{' (statement | variables | body)* '}' ;

statement     : instruction | call | label | sourceLine | intermediateLine | pragma ;
label         : NAME ':' (branchTargets | callTargets | callPrototype)? ;
branchTargets : '.branchtargets' declarator (',' declarator)* ';' ;
callTargets   : '.calltargets' NAME (',' NAME)* ';' ;
callPrototype : '.callprototype' results=parameters? SINK inputs=parameters? functionDirective* ';' ;
sourceLine
    : '.loc' INTEGER INTEGER INTEGER
      (',' NAME function=(NAME | DOT_WORD) ('+' INTEGER)? ',' NAME INTEGER INTEGER INTEGER)?
    ;
intermediateLine : '.loc_intermediate' INTEGER INTEGER INTEGER ;

// Instructions

instruction : guard? NAME modifier* (operand (',' operand)*)? ';' ;
call        : guard? CALL modifier* (results=arguments ',')? callee=NAME (',' inputs=arguments)? (',' targets=NAME)? ';' ;
guard       : '@' negation='!'? NAME ;
modifier    : DOT_WORD | '.global' | '.shared' | '.local' | '.param' | '.const' | '.weak' | '.alias' ;
arguments   : '(' (scalar (',' scalar)*)? ')' ;

operand  : (scalar | vector) ('|' second=name)? | address ;
vector   : '{' scalar (',' scalar)* '}' ;
address  : '[' scalar (',' (scalar | vector))* ']' DOT_WORD? ;
scalar   : sign=('!' | '-')? name ('+' expression | '[' index=scalar ']')? | expression ;
name     : NAME | SINK ;

expression
    : literal=(INTEGER | FLOAT | HEX_FLOAT | WARP_SZ)
    | '(' expression ')'
    | '(' cast=DOT_WORD ')' expression
    | unary=('+' | '-' | '!' | '~') expression
    | expression binary=('*' | '/' | '%') expression
    | expression binary=('+' | '-') expression
    | expression binary=('<<' | '>>') expression
    | expression binary=('<' | '>' | '<=' | '>=') expression
    | expression binary=('==' | '!=') expression
    | expression binary='&' expression
    | expression binary='^' expression
    | expression binary='|' expression
    | expression binary='&&' expression
    | expression binary='||' expression
    | <assoc=right> expression choice='?' expression ':' expression
    ;

// Names for C++. A message lists the expected tokens in the order of the rules above, and then of these.

ADDRESS_SIZE : '.address_size' ;
ALIAS        : '.alias' ;
ENTRY        : '.entry' ;
FILE_        : '.file' ;
FUNC         : '.func' ;
PRAGMA       : '.pragma' ;
SECTION      : '.section' ;
TARGET       : '.target' ;
VERSION      : '.version' ;

METADATA_SECTION : '.metadata_section' ;
SOURCE_SECTION   : '.nv_intermediate_source_section' ;

WARP_SZ : 'WARP_SZ' ;
SINK    : '_' ;

OPEN_BRACE  : '{' ;
CLOSE_BRACE : '}' ;
SEMICOLON   : ';' ;
COMMA       : ',' ;
EQUALS      : '=' ;
QUESTION    : '?' ;
