def check(ctx):
    ctx.log("checked")
