"""A sentence as a row of words and names. Chinese cues are put into English, so that one grammar reads both."""

import re
from bisect import bisect_left
from typing import NamedTuple

from agentgate.core.outline import Sentence
from agentgate.extract.mention import Mention


def vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())


_CUES = """
    's 的 中的 里的 上的 下的 | its 其 | it 它 它们 该类 该方法 该函数 | , 、 ， | : ： | ; ； | ( （ | ) ） |
    and 和 与 及 以及 或 或者 并 并且 | has 有 提供 提供了 包含 包括 暴露 暴露了 拥有 实现了 定义了 导出 |
    takes 接受 接收 支持 传入 需传入 需要传入 可以传入 可传入 | uses 使用 通过 用 需要 设置 配置 指定 |
    emits 触发 发出 | returns 返回 |
    also 装饰器 还 也 同时 可以 可 会 都 均 则 只 必须 需 常用 主要 等 两个 三个 一个 以下 时 另外 此外 对应 |
    from 位于 来自 定义在 定义于 实现在 | in 在 | call 调用 | pass 把 将 | to 传给 传递给 | the 该 这个 每个 |
    are 是 为 如下 | method 方法 函数 | option 选项 配置项 | argument 参数 构造参数 | attribute 属性 字段 | event 事件 |
    class 类 | instance 实例 对象 | constructor 构造函数 构造器 | module 模块 文件 | inside 中 里 上 |
    not 不 没有 无 | client 客户端 | server 服务器 服务端 | queue 队列 | connection 连接 | pool 连接池 |
    request 请求 | response 响应 | session 会话 | message 消息 | task 任务 | job 作业 | thread 线程 |
    authenticator 认证器 | scheduler 调度器 | database 数据库
"""
_ENGLISH = {cue: word for word, *cues in map(str.split, _CUES.split("|")) for cue in cues}
_PIECE = re.compile(
    rf"['’]s\b|[A-Za-z][A-Za-z0-9'-]*?(?=['’]s\b|[^A-Za-z0-9'-]|$)|\d[\d.]*"
    rf"|{'|'.join(sorted(_ENGLISH, key=len, reverse=True))}|[^\s`*\"“”_]"
)
_CODE_SPAN = re.compile(r"`[^`]{1,500}`")


class Token(NamedTuple):
    word: str
    """In lower case. Empty for a name."""
    start: int
    mention: Mention | None = None
    """The name, or the ordinary word that may be one."""
    is_capital: bool = False


class Phrase:
    def __init__(self, sentence: Sentence, mentions: list[Mention]) -> None:
        self.tokens: list[Token] = []
        starts = {each.end - len(each.text.lstrip("_")): each for each in mentions}
        spans = [each.span() for each in _CODE_SPAN.finditer(sentence.text)]
        at = span = 0
        while piece := _PIECE.search(sentence.text, at):
            start, at = sentence.start + piece.start(), piece.end()
            mention = starts.get(start)
            while span < len(spans) and spans[span][1] <= piece.start():
                span += 1
            is_in_code = span < len(spans) and spans[span][0] < piece.start()
            if mention and mention.kind != "word":
                at = max(at, mention.end - sentence.start)
                self.tokens.append(Token("", mention.start, mention))
                at = spans[span][1] if is_in_code and mention.kind != "flag" else at
            elif not is_in_code:
                word = _ENGLISH.get(piece[0]) or piece[0].lower().replace("’", "'")
                self.tokens.append(Token(word, start, mention, piece[0][0].isupper()))

    def index(self, mention: Mention) -> int | None:
        at = bisect_left(self.tokens, mention.start, key=lambda each: each.start)
        return at if at < len(self.tokens) and self.tokens[at].mention is mention else None

    def before(self, at: int, reach: int = 60) -> list[Token]:
        """Nearest first, without what stands in brackets."""
        return _outside_brackets(self.tokens[max(0, at - reach) : at][::-1], ")", "(")

    def after(self, at: int, reach: int = 60) -> list[Token]:
        return _outside_brackets(self.tokens[at + 1 : at + reach], "(", ")")


def _outside_brackets(tokens: list[Token], opening: str, closing: str) -> list[Token]:
    kept, depth = [], 0
    for each in tokens:
        if each.word == opening:
            depth += 1
        elif each.word == closing and depth:
            depth -= 1
        elif not depth:
            kept.append(each)
    return kept
